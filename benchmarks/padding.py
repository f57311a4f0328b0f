"""Time an epoch of ceda-mtl on batches grouped by length, and on batches of one fixed length."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from torch.nn.functional import pad

from rumorray.cli.options import settings
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.models.network import NetworkTask
from rumorray.workflows.plan import Options, Plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()

    given = {"epochs": 2} | settings(arguments.set)
    plan = Plan.make("ceda-mtl", arguments.corpus, Options(split="given", settings=given))
    task: Any = plan.detector.prepare(plan.split.train, plan.split.validation, LocalBackend())
    fixed = partial(_padded, task.collate, task.settings.text.max_words + 1)
    seconds = {
        "grouped": _second_epoch(task, arguments.gpu),
        "padded": _second_epoch(replace(task, collate=fixed, lengths=None), arguments.gpu),
    }
    ratio = round(seconds["padded"] / seconds["grouped"], 2)
    print(json.dumps(plan.describe() | {"settings": given, "seconds": seconds, "ratio": ratio}))


def _padded(collate: Callable[..., Any], length: int, *rows: Any) -> Any:
    batch = collate(*rows)
    more = length - batch.mask.shape[1]
    return replace(batch, ids=pad(batch.ids, (0, 0, 0, more)), mask=pad(batch.mask, (0, more)))


def _second_epoch(task: NetworkTask, gpu: bool) -> float:
    monitor = Monitor()
    LocalBackend(monitor, gpu).train_network(task)
    return round(monitor.epochs[-1].seconds, 2)


if __name__ == "__main__":
    main()
