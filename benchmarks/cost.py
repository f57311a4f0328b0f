"""The time and memory of any command, such as a training.

    python -m benchmarks.cost train idmo-sa --data CED_Dataset --split random --out RUN

Prints the command's JSON, with the seconds and the memory of its largest process.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

RUMORRAY = str(Path(sys.executable).with_name("rumorray"))

_GLANCE_SECONDS = 0.2


@dataclass(frozen=True)
class Cost:
    seconds: float
    gib: float  # of the largest process
    output: bytes

    @property
    def figures(self) -> dict[str, float]:
        return {"seconds": self.seconds, "gib": self.gib}


def cost_of(command: Sequence[object], helpers: Sequence[int] = ()) -> Cost:
    """Watches every process that the command starts, and those of the `helpers` that it calls."""
    began, largest = time.perf_counter(), 0
    with (
        tempfile.TemporaryFile() as out,
        subprocess.Popen(list(map(str, command)), stdout=out) as process,
    ):
        roots = [psutil.Process(pid) for pid in (process.pid, *helpers)]
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [one for root in roots for one in (root, *root.children(recursive=True))]
                largest = max(largest, *(one.memory_info().rss for one in family))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GLANCE_SECONDS)
        seconds = round(time.perf_counter() - began, 2)
        if process.returncode:
            sys.exit(f"{command} ended with {process.returncode}.")
        out.seek(0)
        return Cost(seconds, round(largest / 2**30, 2), out.read())


def measure(*arguments: object) -> dict[str, Any]:
    """The cost and the result of `rumorray ARGUMENTS --json`."""
    cost = cost_of([RUMORRAY, *arguments, "--json"])
    return cost.figures | {"result": json.loads(cost.output)}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=1))
