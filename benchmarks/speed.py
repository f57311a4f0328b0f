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
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import rumorray
from benchmarks.cost import measure
from rumorray.corpus.labels import Classes
from rumorray.corpus.prefixes import checkpoints
from rumorray.corpus.schema import column, repost_counts
from rumorray.engine.local import LocalBackend
from rumorray.models.idmo.detector import IdmoSa
from rumorray.models.idmo.settings import IdmoSettings
from rumorray.models.network import NetworkTask
from rumorray.models.segmenting import segment_shards
from rumorray.training.batches import Batches
from rumorray.training.step import WeightedStep

TARGETS = {
    "read_and_segment": 3,
    "embed": 2,
    "train_epoch": 12,
    "score_encoded": 15,
    "ten_epochs": 10,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ced", type=Path, help="CED's unpacked folder")
    parser.add_argument("--plain", type=Path, required=True, help="the plain recipe's script")
    arguments = parser.parse_args()

    plain = json.loads(subprocess.check_output([sys.executable, arguments.plain, arguments.ced]))
    theirs = {stage: plain["posts"] / rate for stage, rate in _by_stage(plain)}
    theirs["ten_epochs"] = theirs["read_and_segment"] + theirs["embed"] + 10 * theirs["train_epoch"]
    with tempfile.TemporaryDirectory() as os.environ["RUMORRAY_CACHE"]:
        posts, ours, task = time_stages(arguments.ced)
        arithmetic = matrix_rates(task, ours["train_epoch"])
    with tempfile.TemporaryDirectory() as os.environ["RUMORRAY_CACHE"]:
        ours["ten_epochs"], whole = time_ten_epochs(arguments.ced)
        workers = time_workers(arguments.ced)
    stages = {
        stage: {
            "seconds": round(ours[stage], 1),
            "plain_seconds": round(theirs[stage], 1),
            "ratio": round(theirs[stage] / ours[stage], 1),
        }
        for stage in TARGETS
    }
    about = {"posts": posts, "plain_posts": plain["posts"], "threads": torch.get_num_threads()}
    more = {"ten_epochs": whole, "workers": workers, "gflops": arithmetic}
    print(json.dumps({**about, "stages": stages, **more}, indent=1))
    sys.exit(any(stages[stage]["ratio"] < target for stage, target in TARGETS.items()))


def _by_stage(plain: dict[str, float]) -> Iterator[tuple[str, float]]:
    return ((name.removesuffix("_posts_per_s"), plain[name]) for name in plain if name != "posts")


def _train(ced: Path, epochs: int, *options: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        command = ["train", "idmo-sa", "--data", ced, "--split", "random", "--out", out, *options]
        return measure(*command, f"--set=epochs={epochs}", f"--set=patience={epochs}")


def time_ten_epochs(ced: Path) -> tuple[float, dict[str, Any]]:
    """The command, from raw files. The recipe trains on every cascade, so the rest is added."""
    cost = _train(ced, 10)
    metrics = cost["result"]
    unseen = metrics["corpus"]["cascades"] / metrics["split"]["train"] - 1
    added = unseen * sum(epoch["seconds"] for epoch in metrics["epochs"])
    return cost["seconds"] + added, {"seconds": cost["seconds"], "gib": cost["gib"]}


def time_workers(ced: Path) -> dict[str, float]:
    """The later epochs of one worker on one thread, and of two that each have a core."""
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        runs = {"one": _train(ced, 3, "--local"), "two": _train(ced, 3, "--workers", 2)}
    one, two = (
        np.mean([e["seconds"] for e in run["result"]["epochs"][1:]]) for run in runs.values()
    )
    return {"one": round(one, 1), "two": round(two, 1), "ratio": round(one / two, 2)}


def matrix_rates(task: NetworkTask, epoch_seconds: float) -> dict[str, float]:
    """Billions of operations a second: of an epoch's matrix products, and of one large product."""
    step = WeightedStep(task.build(), replace(task, weights=task.bounds))  # the solver has few
    with FlopCounterMode(display=False) as counter:
        for part in Batches(task.train, task, 0, 1).epoch(1):
            step(part.batch, 1.0).backward()
    square = torch.rand(2048, 2048)
    best = min(timeit.repeat(lambda: square @ square, number=1, repeat=5))
    rates = {"epoch": counter.get_total_flops() / epoch_seconds, "machine": 2 * 2048**3 / best}
    return {name: round(rate / 1e9, 1) for name, rate in rates.items()}


def time_stages(ced: Path) -> tuple[int, dict[str, float], NetworkTask]:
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
    torch.optim.Adam([torch.zeros(1)])  # imports much of torch, which the recipe's epoch does not
    with timed("train_epoch"):  # with loading, batching, the solver and a checkpoint
        detector.adopt(backend.train_network(prepared))
    with timed("score_encoded"):  # at every checkpoint
        for shard in prepared.train:
            encoded = shard.read()
            cuts = [np.minimum(checkpoints(size), size) for size in repost_counts(encoded)]
            states = detector.start_encoded(column(encoded, "source"))
            detector.advance_encoded(states, column(encoded, "reposts"), cuts)
    info = corpus.info()
    return info["cascades"] + info["reposts"], seconds, prepared


if __name__ == "__main__":
    main()
