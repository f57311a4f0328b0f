"""Time a server that this script starts, with the load generator on the same machine.

python -m benchmarks.serving RUN --data CED_Dataset [--only latency ingest …] [--store URL]
"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import orjson
import psutil

import rumorray

Post = dict[str, Any]


class Load:
    def __init__(self, url: str, records: list[Post], server: psutil.Process) -> None:
        self.address, self.records, self.server = urlsplit(url).netloc, records, server
        self._reposts = cycle([post for one in records for post in one["reposts"]])
        self._sources, self._numbers = cycle(records), count()

    def send(self, path: str, bodies: Iterable[Any], clients: int = 1) -> np.ndarray:
        """The seconds that each request took. Bodies are encoded before the first is timed."""
        encoded = list(map(orjson.dumps, bodies))

        def client(own: list[bytes]) -> list[float]:
            connection, times = http.client.HTTPConnection(self.address), []
            for body in own:
                began = time.perf_counter()
                connection.request("POST", path, body)
                answer = connection.getresponse()
                content = answer.read()
                times.append(time.perf_counter() - began)
                assert answer.status < 300, content[:300]
                assert b'"rejected"' not in content, content[:300]
            return times

        with ThreadPoolExecutor(clients) as pool:
            shares = [encoded[at::clients] for at in range(clients)]
            return np.concatenate(list(pool.map(client, shares)))

    def sources(self, how_many: int) -> list[Post]:
        kept = ("text", "time", "author")
        return [
            {"id": f"s{next(self._numbers)}"} | {key: one[key] for key in kept if key in one}
            for one in islice(self._sources, how_many)
        ]

    def repost(self, **fields: str) -> Post:
        """A real repost, later than all before it."""
        real, number = next(self._reposts), next(self._numbers)
        made = {"id": f"r{number}", "time": 1_700_000_000 + number, **fields}
        return {key: real[key] for key in ("text", "author") if key in real} | made

    def begin(self, cascades: int) -> list[str]:
        sources = self.sources(cascades)
        self.send("/v1/posts", in_lists(sources, 500))
        return [source["id"] for source in sources]

    def replica_mib(self) -> int:
        children = self.server.children(recursive=True)
        replicas = [one for one in children if "ServeReplica" in " ".join(one.cmdline())]
        return max(one.memory_info().rss for one in replicas) >> 20


def in_lists(posts: list[Post], size: int) -> Iterator[list[Post]]:
    return (posts[at : at + size] for at in range(0, len(posts), size))


def latency(load: Load) -> dict[str, float]:
    load.send("/v1/predict", load.sources(100))
    median, p99 = np.percentile(load.send("/v1/predict", load.sources(2000)), [50, 99]) * 1000
    seconds = load.send("/v1/predict", load.sources(3200), clients=16).sum() / 16
    return {"median_ms": median, "p99_ms": p99, "a_second_from_16_clients": 3200 / seconds}


def ingest(load: Load) -> dict[str, float]:
    """Reposts a second from one client, in lists of 100."""
    [one], many = load.begin(1), load.begin(2000)
    lists = list(in_lists([load.repost() for _ in range(40_000)], 100))
    together = load.send(f"/v1/cascades/{one}/reposts", lists).sum()
    posts = [load.repost(root=root) for root in many * 10]
    apart = load.send("/v1/posts", in_lists(posts, 100)).sum()
    return {"for_one_cascade": 40_000 / together, "each_for_another": len(posts) / apart}


def following(load: Load) -> dict[str, float]:
    [source], reposts = load.sources(1), [load.repost() for _ in range(1000)]
    load.send("/v1/cascades", [source])
    live = load.send(f"/v1/cascades/{source['id']}/reposts", in_lists(reposts, 1)).sum()
    growing = (source | {"reposts": reposts[: at + 1]} for at in range(1000))
    anew = load.send("/v1/predict", growing).sum()
    return {"live_seconds": live, "predict_seconds": anew, "ratio": anew / live}


def appending(load: Load) -> dict[str, float]:
    """Milliseconds for one more repost, to short cascades and to a long one."""
    long, *short = load.begin(21)

    def one_by_one(root: str, how_many: int) -> np.ndarray:
        return load.send("/v1/posts", [[load.repost(root=root)] for _ in range(how_many)])

    early = np.median([one_by_one(root, 15)[5:] for root in short])
    load.send("/v1/posts", in_lists([load.repost(root=long) for _ in range(100_000)], 1000))
    late = np.median(one_by_one(long, 200))
    return {"at_10": 1000 * early, "at_100000": 1000 * late, "ratio": late / early}


def memory(load: Load) -> dict[str, float]:
    """The replica's MiB after so many cascades of three reposts each."""
    sizes: dict[str, float] = {"0": load.replica_mib()}
    for step in range(1, 6):
        for _ in range(10):
            posts = [load.repost(root=root) for root in load.begin(2000) for _ in range(3)]
            load.send("/v1/posts", in_lists(posts, 1000))
        sizes[str(20_000 * step)] = load.replica_mib()
    return sizes


PARTS: dict[str, Callable[[Load], dict[str, float]]] = {
    part.__name__: part for part in (latency, ingest, following, appending, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--data", required=True)
    parser.add_argument("--store", help="An empty database; by default a new SQLite file.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    given = parser.parse_args()
    records = list(islice(rumorray.read(given.data), 400))
    with tempfile.TemporaryDirectory() as scratch:
        command = [str(Path(sys.executable).with_name("rumorray")), "serve", given.run, "--json"]
        command += ["--port", "0", "--store", given.store or f"{scratch}/store.db"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                url = json.loads(server.stdout.readline())["url"]
                load = Load(url, records, psutil.Process(server.pid))
                figures = {
                    name: {key: round(value, 2) for key, value in PARTS[name](load).items()}
                    for name in given.only
                }
            finally:
                server.terminate()
    print(json.dumps({"model": rumorray.load(given.run).scorer.model, **figures}, indent=1))


if __name__ == "__main__":
    main()
