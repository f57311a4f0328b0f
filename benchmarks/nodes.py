"""A Ray cluster of several nodes on one Linux machine, with S3 as all that they share.

Each node has its own network, processes and disk, which is its /mnt. No route leads out of the
cluster. This needs root, iproute2 and SeaweedFS's `weed`.
"""

import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parents[1]
BUCKET = "rumorray"

_S3_PORT = 8333


def program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".tools/bin")
    assert found, f"Install {name}, as `make tools` does."
    return found


def s3_server(folder: Path | str, host: str, ports: list[int]) -> list[str]:
    """The command of a SeaweedFS on eight ports, the first of which is S3's."""
    command = [program("weed"), "server", "-s3", f"-dir={folder}", f"-ip={host}"]
    command += [f"-ip.bind={host}", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=200", "-volume.minFreeSpace=0"]
    parts = ("s3", "master", "volume", "filer")
    options = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    return command + [f"{option}={port}" for option, port in zip(options, ports, strict=True)]


def s3_environment(host: str, port: int) -> dict[str, str]:
    """For the server, which takes these keys for its own, and for its clients."""
    return {
        "AWS_ENDPOINT_URL": f"http://{host}:{port}",
        "AWS_ACCESS_KEY_ID": "rumorray",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


# It tries until the server has started.
MAKE_BUCKET = f"""
import os, time
from pyarrow.fs import S3FileSystem
s3 = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True)
for _ in range(120):
    try:
        s3.create_dir("{BUCKET}")
        with s3.open_output_stream("{BUCKET}/ready") as file:
            file.write(b"0" * 100_000)
        break
    except OSError:
        time.sleep(0.5)
else:
    raise SystemExit("SeaweedFS did not start.")
"""


class Node:
    def __init__(self, number: int, disk: Path, environment: Mapping[str, str]) -> None:
        self.address, self.disk = f"10.77.0.{number}", disk
        (disk / "tmp").mkdir(parents=True)
        (disk / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = dict(environment, HOME="/mnt", TMPDIR="/mnt/tmp")
        script = 'mount --bind "$0" /mnt && ip link set lo up && echo && exec sleep infinity'
        apart = ["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._keeper = subprocess.Popen(
            ["unshare", *apart, "sh", "-c", script, disk], stdout=subprocess.PIPE
        )
        assert self._keeper.stdout
        assert self._keeper.stdout.readline(), "The node did not start."
        [self.init] = psutil.Process(self._keeper.pid).children()

    def start(self, *command: object, **options: Any) -> "subprocess.Popen[str]":
        enter = ["nsenter", f"--target={self.init.pid}", "--net", "--mount", "--pid"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        return subprocess.Popen(
            [*enter, f"--wd={ROOT}", *map(str, command)],
            env=self.environment,
            text=True,
            **options,
        )

    def run(self, *command: object, status: int = 0, **options: Any) -> str:
        process = self.start(*command, **options)
        output = process.communicate()[0]
        assert process.returncode == status, f"{command} gave {process.returncode}:\n{output}"
        return output

    def daemon(self, name: str, *command: object) -> None:
        with (self.disk / f"{name}.log").open("w") as log:
            self.start(*command, stdout=log)

    def ip(self, arguments: str) -> None:
        """From outside the node's processes, so that it can name those of other nodes."""
        enter = ["nsenter", f"--target={self.init.pid}", "--net"]
        subprocess.run([*enter, "ip", *arguments.split()], check=True)

    def kill(self) -> None:
        """As a power cut: every process ends at once, and no peer is told."""
        if self._keeper.poll() is None:
            self.ip("link set eth0 down")
            self.init.kill()
            self._keeper.communicate()


@dataclass(frozen=True)
class Cluster:
    head: Node
    workers: list[Node]


@contextmanager
def cluster(folder: Path, workers: int = 2, **variables: str) -> Iterator[Cluster]:
    """A head without CPUs, which also holds the S3 server, and workers of one CPU each."""
    address = "10.77.0.1"
    environment = s3_environment(address, _S3_PORT) | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RUMORRAY_CACHE": f"s3://{BUCKET}/cache",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_worker_niceness": "0",
        "GLOO_SOCKET_IFNAME": "eth0",
        "RES_OPTIONS": "attempts:0",
        **variables,
    }
    with ExitStack() as stack:
        nodes = []
        for number in range(1, workers + 2):
            nodes.append(node := Node(number, folder / f"node{number}", environment))
            stack.callback(node.kill)
            _plug(node, nodes[0], number)
        head, *others = nodes
        head.daemon("s3", *s3_server("/mnt/tmp", address, [_S3_PORT + at for at in range(8)]))
        for node in nodes:
            role = ["--head", "--num-cpus=0"]
            if node is not head:
                role = [f"--address={address}:6379", "--num-cpus=1"]
            options = [f"--node-ip-address={node.address}", f"--object-store-memory={2**28}"]
            node.daemon("ray", "ray", "start", "--block", "--disable-usage-stats", *role, *options)
        head.run("python", "-c", MAKE_BUCKET)
        for node in nodes:
            _await_line(node.disk / "ray.log", "will now block")
        head.environment["RAY_ADDRESS"] = f"{address}:6379"
        yield Cluster(head, others)


def _plug(node: Node, head: Node, number: int) -> None:
    if node is head:
        head.ip("link add eth0 type bridge")
    else:
        head.ip(f"link add to{number} type veth peer name eth0 netns {node.init.pid}")
        head.ip(f"link set to{number} master eth0 up")
    node.ip(f"address add {node.address}/24 dev eth0")
    node.ip("link set eth0 up")


def _await_line(log: Path, text: str) -> None:
    deadline = time.monotonic() + 120
    while text not in log.read_text():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)
