"""A comparison's accuracy on the cascades of CED that the audit's shortcuts cannot help with.

    python -m benchmarks.leaks COMPARISON --data CED_Dataset

The accuracy is balanced, since the classes' shares differ from one group to another.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import rumorray
from rumorray.corpus.schema import column, milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    sources = rumorray.read(arguments.data).read(["id", "time", "author"]).flatten()
    ids, authors = np.asarray(sources["id"]), sources["author.id"].to_pylist()
    hour, posts = (milliseconds(column(sources, "time")) / 3.6e6 + 8) % 24, Counter(authors)
    groups = {
        "all": ids,
        "posted between 06:00 and 22:00": ids[(hour >= 6) & (hour < 22)],
        "by an author with no other post": ids[[posts[author] == 1 for author in authors]],
        "with a profile": ids[np.asarray(sources["author.followers"].is_valid())],
    }
    saved = pq.read_table(arguments.comparison / "predictions.parquet").to_pandas()
    saved["right"] = saved["label"] == saved["predicted"]
    result: dict[str, Any] = {}
    for name, members in groups.items():
        by_class = saved[saved["id"].isin(members)].groupby(["model", "label"])["right"].mean()
        result[name] = {"cascades": len(members), **by_class.groupby("model").mean().round(3)}
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
