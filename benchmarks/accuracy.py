"""A model's figures with default settings, pooled over the test splits of several seeds.

    python benchmarks/accuracy.py idmo-sa --data CED --split random --runs FOLDER

Each seed is one `rumorray train`, kept in FOLDER, so a stopped benchmark goes on where it was.
The result is printed as JSON; those behind the docs' figures are in benchmarks/results.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import stdev
from typing import Any

import numpy as np
import psutil
import pyarrow.parquet as pq

import rumorray
from rumorray.engine.local import LocalBackend
from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.summary import summarize
from rumorray.runs.folder import Run

PER_SEED = ("accuracy", "accuracy_final", "early_rate", "stability")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=Path, required=True)
    arguments, passed_on = parser.parse_known_args()

    seeds, outcomes = [], []
    for seed in range(arguments.seeds):
        folder = arguments.runs / f"{arguments.model}-{arguments.split}-{seed}"
        cost = folder.with_suffix(".json")
        if not cost.exists():
            options = ["--data", arguments.data, "--split", arguments.split, "--seed", seed]
            command = ["train", arguments.model, *options, "--out", folder, *passed_on]
            cost.write_text(json.dumps(measure(command)))
        run = rumorray.load(folder)
        outcomes.append(test_outcomes(run, arguments.data))
        seeds.append(describe(run) | json.loads(cost.read_text()))

    spread = {name: stdev(seed[name] for seed in seeds) for name in PER_SEED if len(seeds) > 1}
    result = {
        "model": arguments.model,
        "corpus": run.metrics["corpus"],
        "split": arguments.split,
        "options": passed_on,
        "pooled": summarize(Outcomes.pool(outcomes)),
        "standard_deviation": spread,
        "seeds": seeds,
    }
    print(json.dumps(result, indent=1))


def measure(command: list[Any]) -> dict[str, float]:
    """Run a command, watching the memory of every process that it starts."""
    began, largest = time.perf_counter(), 0
    program = Path(sys.executable).with_name("rumorray")
    with subprocess.Popen([program, *map(str, command)], stdout=sys.stderr) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                largest = max(largest, *(one.memory_info().rss for one in family))
            time.sleep(0.5)
    if process.returncode:
        sys.exit(process.returncode)
    seconds = round(time.perf_counter() - began)
    return {"seconds": seconds, "largest_process_gib": round(largest / 2**30, 2)}


def test_outcomes(run: Run, data: Path) -> Outcomes:
    corpus = run.classes.apply(rumorray.read(data))
    split = pq.read_table(run.folder / "split.parquet", filters=[("part", "=", "test")])
    tested = np.isin(corpus.read(["id"])["id"].to_pylist(), split["id"].to_pylist())
    return run.scorer.outcomes(corpus.select(tested), LocalBackend())


def describe(run: Run) -> dict[str, Any]:
    metrics = run.metrics
    return {
        "seed": metrics["seed"],
        "split_checksum": metrics["split"]["checksum"],
        "epochs": len(metrics["epochs"]),
        **{name: metrics["test"][name] for name in PER_SEED},
    }


if __name__ == "__main__":
    main()
