"""Whether ten times the posts cost at most eleven times the time, in bounded memory.

    python -m benchmarks.scale [--posts 1300000]

Synthetic posts are prepared, trained on for an epoch and scored, on Ray. Start-up is what the same
commands take on 10,000 posts. Exits with 1 on a miss.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import rumorray
from benchmarks.cost import measure
from rumorray.engine.cluster import cores

MOST_RATIO, MOST_GIB = 11, 4

_NEXT_TO_NONE = 10_000


def stages(posts: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RUMORRAY_CACHE"] = f"{scratch}/cache"
        corpus, run = rumorray.synthesize(Path(scratch, "corpus"), posts), Path(scratch, "run")
        train = ["train", "idmo-sa", "--data", corpus.folder, "--set", "epochs=1"]
        costs = {
            "prepare": measure(*train, "--prepare-only"),
            "train": measure(*train, "--out", run),
            "score": measure("predict", run, corpus.folder, "--out", f"{scratch}/all.parquet"),
        }
        stored = {
            name: sum(file.stat().st_size for file in Path(scratch, name).rglob("*")) >> 20
            for name in ("corpus", "cache")
        }
    [epoch] = costs["train"]["result"]["epochs"]
    return {
        "cascades": len(corpus),
        "seconds": {name: cost["seconds"] for name, cost in costs.items()},
        "epoch_seconds": epoch["seconds"],
        "gib": {name: cost["gib"] for name, cost in costs.items()},
        "mib_stored": stored,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_300_000, help="of the smaller corpus")
    posts = parser.parse_args().posts
    with patch("rumorray.corpus.writer.SHARD_POSTS", _NEXT_TO_NONE // 2):  # or Ray Data would rest
        sizes = {_NEXT_TO_NONE: stages(_NEXT_TO_NONE)}
    sizes |= {size: stages(size) for size in (posts, 10 * posts)}
    start_up, small, large = (sum(one["seconds"].values()) for one in sizes.values())
    ratio = round((large - start_up) / (small - start_up), 1)
    print(json.dumps({"cores": cores(), "posts": sizes, "ratio": ratio}, indent=1))
    sys.exit(ratio > MOST_RATIO or max(sizes[10 * posts]["gib"].values()) > MOST_GIB)


if __name__ == "__main__":
    main()
