"""Prepare, train, lose a node, promote and serve, on three nodes that share only S3.

    python -m benchmarks.failover ced.tar.xz [OPTIONS OF TRAIN]

It trains twice, and exits with 1 if the broken run is under the unbroken one's 95% interval.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.nodes import BUCKET, Cluster, Node, cluster

S3 = f"s3://{BUCKET}"

_ASK = """
import os, sys, urllib.request as web
headers = {"Authorization": f"Bearer {os.environ.get('RUMORRAY_TOKEN')}"}
request = web.Request(f"http://{sys.argv[1]}:8000/v1/predict", sys.argv[2].encode(), headers)
print(web.urlopen(request).read().decode())
"""


def upload(head: Node, data: Path, name: str = "corpus") -> None:
    (shutil.copytree if data.is_dir() else shutil.copy)(data, head.disk / data.name)
    head.run("rumorray", "data", "import", f"/mnt/{data.name}", "--out", f"{S3}/{name}")


def train(nodes: Cluster, name: str, options: Sequence[str], losing: bool) -> dict[str, Any]:
    """With `losing`, a worker's node dies after the second epoch."""
    command = ["rumorray", "train", "idmo-sa", "--data", f"{S3}/corpus", "--out", f"{S3}/{name}"]
    began, log = time.perf_counter(), []
    with tempfile.TemporaryFile() as out:
        streams = {"stdout": out, "stderr": subprocess.PIPE}
        with nodes.head.start(*command, "--workers", 2, *options, "--json", **streams) as process:
            for line in process.stderr or ():
                log.append(line)
                if losing and line.startswith("Epoch 2:"):
                    nodes.workers[-1].kill()
        assert process.returncode == 0, "".join(log)
        out.seek(0)
        metrics = json.load(out)
    return {
        "seconds": round(time.perf_counter() - began),
        "epochs": len(metrics["epochs"]),
        "starts": [line.strip() for line in log if line.startswith("Training on")],
        "validation_losses": [round(epoch["validation_loss"], 5) for epoch in metrics["epochs"]],
        **{key: metrics["test"][key] for key in ("cascades", "accuracy", "early_rate")},
        "interval": metrics["test"]["intervals"]["accuracy"],
    }


def ask(head: Node, text: str, server: str = "127.0.0.1") -> dict[str, Any]:
    return dict(json.loads(head.run("python", "-c", _ASK, server, json.dumps({"text": text}))))


def scenario(nodes: Cluster, options: Sequence[str]) -> dict[str, Any]:
    """On the corpus that was uploaded."""
    head, text = nodes.head, "紧急扩散！明天全市停水"
    unbroken = train(nodes, "unbroken", options, losing=False)
    broken = train(nodes, "broken", options, losing=True)
    head.run("rumorray", "promote", f"{S3}/broken", "--registry", f"{S3}/registry")
    offline = json.loads(head.run("rumorray", "predict", f"{S3}/broken", "--text", text))
    serve = ["rumorray", "serve", f"{S3}/registry", "--store", "/mnt/store.db", "--json"]
    server = head.start(*serve, stderr=None)
    assert server.stdout
    assert server.stdout.readline(), "The server did not start."
    probabilities = {"served": ask(head, text)["probability"], "offline": offline["probability"]}
    return {"unbroken": unbroken, "broken": broken, "probability": probabilities}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, cluster(Path(scratch)) as nodes:
        upload(nodes.head, Path(sys.argv[1]))
        result = scenario(nodes, sys.argv[2:])
    print(json.dumps(result, indent=1))
    sys.exit(result["broken"]["accuracy"] < result["unbroken"]["interval"][0])


if __name__ == "__main__":
    main()
