"""Write a corpus whose given training part keeps a tenth of its rumors. The other parts stay."""

import argparse
import json
from pathlib import Path

import numpy as np

import rumorray


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="with a given split, and the label `rumor`")
    parser.add_argument("--out", type=Path, required=True, help="a .jsonl file")
    arguments = parser.parse_args()

    records = list(rumorray.read(arguments.corpus))
    rumors = [one["id"] for one in records if (one["split"], one["label"]) == ("train", "rumor")]
    gone = set(np.random.default_rng(0).permutation(rumors)[len(rumors) // 10 :])
    with arguments.out.open("x", encoding="utf-8") as file:
        file.writelines(json.dumps(one) + "\n" for one in records if one["id"] not in gone)


if __name__ == "__main__":
    main()
