"""What the λ solver adds to a training step, and what Ray Tune adds to a trial."""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from statistics import median
from typing import Any

import torch

import rumorray
from rumorray.engine.cluster import cores, ray_session
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.workflows.plan import Options, Plan

_TRIALS = 12


def solver(corpus: str) -> dict[str, float]:
    """Epochs over the same batches, taking turns. Short cascades make the solver's share large."""
    settings = {"epochs": 1, "train_reposts": 250}
    plan = Plan.make("idmo-sa", corpus, Options(split="random", settings=settings))
    solved: Any = plan.detector.prepare(plan.split.train, plan.split.validation, LocalBackend())
    tasks = {"solver": solved, "fixed": replace(solved, weights=(0.6, 0.2, 0.2))}
    seconds: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(3):
        for name, task in tasks.items():
            LocalBackend(monitor := Monitor()).train_network(task)
            seconds[name].append(monitor.epochs[0].seconds)
    medians = {name: median(values) for name, values in seconds.items()}
    return medians | {"ratio": medians["solver"] / medians["fixed"]}


def trials(corpus: str) -> dict[str, float]:
    """A sweep's time on all cores, less its trials' own. Starting the actors is in it."""
    space = {"dropout": [round(0.05 * (1 + at), 2) for at in range(_TRIALS)]}
    options: Any = {"split": "random", "settings": {"epochs": 1, "train_reposts": 20}}
    with ray_session(), tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        results = rumorray.tune("sensitivity", corpus, out, space=space, **options)
        whole = (time.perf_counter() - began) * cores()
    own = sum(trial["seconds"] for trial in results["trials"])
    return {"a_trial": own / _TRIALS, "extra": (whole - own) / _TRIALS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    corpus = parser.parse_args().corpus
    torch.set_num_threads(1)
    figures = {part.__name__: part(corpus) for part in (solver, trials)}
    rounded = {name: {k: round(v, 2) for k, v in own.items()} for name, own in figures.items()}
    print(json.dumps(rounded, indent=1))


if __name__ == "__main__":
    main()
