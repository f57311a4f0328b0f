"""The time and memory of any command, such as a training.

    python -m benchmarks.cost train idmo-sa --data CED_Dataset --split random --out RUN

Prints the command's JSON, with the seconds and the memory of its largest process.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_GLANCE_SECONDS = 0.1


def measure(*arguments: object) -> dict[str, Any]:
    """Run `rumorray ARGUMENTS --json`, watching every process that it starts."""
    command = [str(Path(sys.executable).with_name("rumorray")), *map(str, arguments), "--json"]
    began, largest = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, subprocess.Popen(command, stdout=out) as process:
        root = psutil.Process(process.pid)
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                largest = max(largest, *(one.memory_info().rss for one in family))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GLANCE_SECONDS)
        seconds = round(time.perf_counter() - began, 2)
        if process.returncode:
            sys.exit(process.returncode)
        out.seek(0)
        return {"seconds": seconds, "gib": round(largest / 2**30, 2), "result": json.load(out)}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=1))
