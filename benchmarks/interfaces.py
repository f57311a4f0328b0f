"""Every feature through each interface that it has, with the memory of its largest process.

    python -m benchmarks.interfaces CORPUS...

Each row is a new process with an empty cache, so start-up counts. Jobs go to the cluster of
cluster/local.sh, and requests to a server, both of which run already. Exits with 1 if a cold start
is too slow.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import rumorray
from benchmarks.cost import RUMORRAY, cost_of

MOST_SECONDS = {"--help": 0.3, "predict --text": 1.5}

_ROOT = Path(__file__).parents[1]
_STREAMED = 50  # cascades, since a server stores each post
_OVER_HTTP = """
import itertools, sys, urllib.request
lines = open(sys.argv[2], "rb")
while some := list(itertools.islice(lines, 20)):
    urllib.request.urlopen(sys.argv[1] + "/v1/predict", b"[" + b",".join(some) + b"]").read()
"""


class Bench:
    """One corpus, and the rows that have been timed on it."""

    def __init__(self, corpus: Path, scratch: Path, cache: Path) -> None:
        self.corpus, self.scratch, self.cache = corpus.resolve(), scratch, cache
        self.run, self.records = scratch / "run", scratch / "records.jsonl"
        self.rows: dict[str, dict[str, Any]] = {}
        counts = rumorray.read(corpus).counts("label")
        self.benign = "non-rumor" if "non-rumor" in counts else max(counts, key=counts.__getitem__)

    def time(self, feature: str, interface: str, *command: object, helper: int = 0) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)
        cost = cost_of(command, [helper] if helper else [])
        self.rows.setdefault(feature, {})[interface] = cost.figures

    def command(self, feature: str, *arguments: object, interface: str = "command") -> None:
        self.time(feature, interface, RUMORRAY, *arguments)

    def python(self, feature: str, code: str) -> None:
        self.time(feature, "python", sys.executable, "-c", f"import rumorray as r; {code}")

    def job(self, feature: str, head: int, script: str, *arguments: object) -> None:
        submit = ["ray", "job", "submit", "--", "python", f"jobs/{script}.py"]
        self.time(feature, "job", *submit, *arguments, helper=head)

    def new(self, suffix: str = "") -> str:
        return f"{tempfile.mkdtemp(dir=self.scratch)}/out{suffix}"

    def learning(self) -> list[object]:
        return ["--data", self.corpus, "--benign", self.benign, "--out", self.new()]


def time_data(bench: Bench) -> None:
    data, records = str(bench.corpus), str(bench.records)
    bench.command("data export", "data", "export", data, "--out", records)
    bench.command("data import", "data", "import", records, "--out", bench.new())
    bench.python("data import", f"r.import_data({records!r}, {bench.new()!r})")
    bench.command("data audit", "data", "audit", data)
    claims = ["claims", "add", "--claims", bench.new(), "--text", "明天停水", "--verdict", "false"]
    bench.command("claims add", *claims)
    bench.command("predict by claims", "predict", data, *claims[2:4])


def time_learning(bench: Bench) -> None:
    train = ["train", "anytime", *bench.learning()]
    bench.command("train anytime", *train)
    arguments = f"{str(bench.corpus)!r}, {str(bench.run)!r}, benign={bench.benign!r}, local=True"
    bench.python("train anytime", f"r.train('anytime', {arguments})")
    bench.command("train idmo-sa, 1 epoch", "train", "idmo-sa", *bench.learning(), "--set=epochs=1")
    bench.command(
        "train ceda-mtl, 1 epoch", "train", "ceda-mtl", *bench.learning(), "--set=epochs=1"
    )
    bench.command("compare svm maxent", "compare", "svm", "maxent", *bench.learning())
    bench.command("tune maxent, 4 trials", "tune", "maxent", *bench.learning(), "--trials=4")


def time_scoring(bench: Bench) -> None:
    run, data = str(bench.run), str(bench.corpus)
    bench.command("evaluate", "evaluate", run, "--data", data)
    bench.command("promote", "promote", run, "--registry", bench.new())
    bench.command("predict", "predict", run, data)
    bench.python("predict", f"r.load({run!r}).predict({data!r})")
    bench.command("predict --out", "predict", run, data, "--out", bench.new(".parquet"))


def time_jobs(bench: Bench) -> None:
    with _local_cluster() as head:
        bench.job("train idmo-sa, 1 epoch", head, "train_idmo", *bench.learning(), "--set=epochs=1")
        scoring = [bench.run, bench.corpus, "--out", bench.new(".parquet")]
        bench.job("predict --out", head, "predict", *scoring)


def time_server(bench: Bench) -> None:
    few = rumorray.read(islice(rumorray.read(bench.corpus), _STREAMED))
    few = rumorray.import_data(few.folder, bench.new())
    serve = [RUMORRAY, "serve", str(bench.run), "--port=0", "--store", bench.new(), "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            asking = [sys.executable, "-c", _OVER_HTTP, url, bench.records]
            bench.time("predict", "http", *asking, helper=server.pid)
            replay = [RUMORRAY, "replay", few.folder, "--url", url]
            bench.time(f"replay, {_STREAMED} cascades", "http", *replay, helper=server.pid)
        finally:
            server.terminate()


def cold_start(arguments: Sequence[object]) -> float:
    """The median of five. Nothing watches its memory, which would take a core."""
    times = []
    for _ in range(5):
        began = time.perf_counter()
        subprocess.run([RUMORRAY, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return round(sorted(times)[2], 2)


@contextmanager
def _local_cluster() -> Iterator[int]:
    script = _ROOT / "cluster/local.sh"
    subprocess.run([script, "up"], check=True, stdout=sys.stderr)
    try:
        yield int(Path(os.environ["XDG_STATE_HOME"], "rumorray/cluster/pid").read_text())
    finally:
        subprocess.run([script, "down"], check=True, stdout=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", help="imported corpora")
    results: dict[str, Any] = {}
    for corpus in parser.parse_args().corpora:
        with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # short, for Ray's sockets
            cache = Path(scratch, "cache")
            os.environ.update(RUMORRAY_CACHE=str(cache), XDG_STATE_HOME=scratch, RAY_TMPDIR=scratch)
            bench, info = Bench(corpus, Path(scratch), cache), rumorray.read(corpus).info()
            for part in (time_data, time_learning, time_scoring, time_jobs, time_server):
                part(bench)
            results[corpus.name] = {
                "posts": info["cascades"] + info["reposts"],
                "cold_start": {
                    "--help": cold_start(["--help"]),
                    "predict --text": cold_start(["predict", bench.run, "--text", "明天停水"]),
                },
                "features": bench.rows,
            }
    print(json.dumps(results, indent=1))
    starts = (one["cold_start"] for one in results.values())
    sys.exit(any(start[name] > most for start in starts for name, most in MOST_SECONDS.items()))


if __name__ == "__main__":
    main()
