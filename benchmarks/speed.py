"""IDMO-SA's stages against a plain recipe, on the same cascades, cores and layer sizes.

    python -m benchmarks.speed CED_Dataset --plain plain_recipe.py

The recipe is a script that takes CED's folder and prints its rates as JSON: one process with
jieba, gensim and padded batches. Exits with 1 if a stage misses its target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

import rumorray
from rumorray.corpus.labels import Classes
from rumorray.corpus.prefixes import checkpoints
from rumorray.corpus.schema import column, repost_counts
from rumorray.engine.local import LocalBackend
from rumorray.models.encoding import segment_shards
from rumorray.models.idmo.detector import IdmoSa
from rumorray.models.idmo.settings import IdmoSettings

TARGETS = {"train_epoch": 10, "score_encoded": 10}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ced", type=Path, help="CED's unpacked folder")
    parser.add_argument("--plain", type=Path, required=True, help="the plain recipe's script")
    arguments = parser.parse_args()

    plain = json.loads(subprocess.check_output([sys.executable, arguments.plain, arguments.ced]))
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        posts, seconds = time_stages(arguments.ced)
    stages = {}
    for stage, taken in seconds.items():
        ours, theirs = posts / taken, plain[f"{stage}_posts_per_s"]
        stages[stage] = {"rumorray": round(ours), "plain": theirs, "ratio": round(ours / theirs, 1)}
    about = {"posts": posts, "plain_posts": plain["posts"], "threads": torch.get_num_threads()}
    print(json.dumps({**about, "posts_per_second": stages}, indent=1))
    sys.exit(any(stages[stage]["ratio"] < target for stage, target in TARGETS.items()))


def time_stages(ced: Path) -> tuple[int, dict[str, float]]:
    """Like the recipe, each stage takes the whole corpus in one process, from an empty cache."""
    seconds: dict[str, float] = {}

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[stage] = time.perf_counter() - began

    backend, detector = LocalBackend(), IdmoSa(IdmoSettings(epochs=1), classes=2, seed=0)
    with timed("read_and_segment"):
        corpus = rumorray.read(ced)
        segment_shards(corpus.shards, detector.settings.text.segmenter, backend)
    corpus = Classes.fit(corpus, {}, None).apply(corpus)
    few = corpus.select(np.arange(len(corpus)) < 2)  # the loop must validate on something
    with timed("embed"):
        prepared = detector.prepare(corpus, few, backend)
    with timed("train_epoch"):  # with loading, batching, the solver and a checkpoint
        detector.fit(corpus, few, backend)
    with timed("score_encoded"):  # at every checkpoint
        for shard in prepared.train:
            encoded = shard.read()
            cuts = [np.minimum(checkpoints(size), size) for size in repost_counts(encoded)]
            states = detector.start_encoded(column(encoded, "source"))
            detector.advance_encoded(states, column(encoded, "reposts"), cuts)
    info = corpus.info()
    return info["cascades"] + info["reposts"], seconds


if __name__ == "__main__":
    main()
