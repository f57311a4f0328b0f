import ipaddress
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest


@pytest.fixture
def daemons(shared_ray):
    return psutil.Process().children(recursive=True)


@pytest.fixture
def server(daemons):
    named = psutil.process_iter(["name"])  # which, unlike name(), bears with a worker's exit
    return next(one for one in named if one.info["name"] == "gcs_server" and one in daemons)


def test_the_embedded_ray_listens_and_connects_on_loopback_only(daemons):
    pids = {daemon.pid for daemon in daemons}
    sockets = [one for one in psutil.net_connections("tcp") if one.pid in pids]
    assert any(one.status == psutil.CONN_LISTEN for one in sockets)
    for address in (end.ip for one in sockets for end in (one.laddr, one.raddr) if end):
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def test_the_embedded_ray_needs_its_token_and_reports_no_usage(server):
    environment = server.environ()
    assert (environment["RAY_AUTH_MODE"], len(environment["RAY_AUTH_TOKEN"])) == ("token", 64)
    assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
    assert environment["RAY_USAGE_STATS_REPORT_URL"] == ""


def test_the_daemons_home_keeps_ray_from_asking_cloud_metadata_servers(server, monkeypatch):
    """This rests on Ray's source and not on a switch, so a new version of Ray may break it."""
    import requests
    from ray._common.usage import usage_lib
    from ray.dashboard.modules.usage_stats import usage_stats_head

    asked = []
    monkeypatch.setattr(requests.Session, "request", lambda *args, **_: asked.append(args))
    usage_lib.get_cluster_config_to_report(f"{server.environ()['HOME']}/ray_bootstrap_config.yaml")
    assert asked == []
    assert "~/ray_bootstrap_config.yaml" in Path(usage_stats_head.__file__).read_text()


def test_workers_see_the_real_home(shared_ray):
    import ray

    assert ray.get(ray.remote(lambda: Path.home()).remote()) == Path.home()


def test_an_address_where_no_cluster_answers_is_refused_at_once(corpus, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = os.environ | {"RAY_ADDRESS": f"127.0.0.1:{closed.getsockname()[1]}"}
        command = [Path(sys.executable).with_name("rumorray"), "train", "svm"]
        command += ["--data", corpus.shards[0].path.parent, "--out", tmp_path / "run"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "Cannot join the cluster" in done.stderr
    assert list(tmp_path.iterdir()) == []
