"""maxent's accuracy against the number of its features, over five random folds."""

import argparse
import json
from itertools import product
from pathlib import Path

import numpy as np

import rumorray
from rumorray.corpus.labels import Classes
from rumorray.corpus.splits import split_folds
from rumorray.engine.local import LocalBackend
from rumorray.models.maxent import Maxent, MaxentSettings

FEATURES = (25, 50, 100, 200, 400, 800, 1600)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--denials", type=Path, required=True)
    parser.add_argument("--column", help="of the denials' text")
    arguments = parser.parse_args()
    corpus = rumorray.read(arguments.data)
    classes = Classes.fit(corpus, {}, None)
    folds = split_folds(classes.apply(corpus), "random", 0, classes.names, 5)
    denials = {"denials": arguments.denials, "denials_column": arguments.column}

    curves: dict[str, dict[int, float]] = {}
    for function, taught, features in product(("original", "improved"), (False, True), FEATURES):
        given = {"function": function, "features": features, **(denials if taught else {})}
        right = []
        for split in folds:
            detector = Maxent(MaxentSettings.resolve(given), len(classes.names), seed=0)
            detector.fit(split.train, split.validation, LocalBackend())
            right.append(
                detector.score(split.test.read(["text"])).argmax(axis=1) == split.test.labels
            )
        name = function + " with denials" * taught
        curves.setdefault(name, {})[features] = round(float(np.concatenate(right).mean()), 4)
    print(json.dumps({"corpus": corpus.identity(), "accuracy": curves}, indent=1))


if __name__ == "__main__":
    main()
