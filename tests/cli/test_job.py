"""The jobs, submitted as a user would to the cluster that cluster/local.sh starts."""

import os
import socket
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

import rumorray
from rumorray import UserError
from rumorray.cli.job import with_defaults
from tests.sizes import SMALL

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture
def environment():
    with tempfile.TemporaryDirectory() as home:  # short, for the sockets in it
        yield {name: value for name, value in os.environ.items() if "RAY_" not in name} | {
            "HOME": home,
            "XDG_STATE_HOME": home,
            "RAY_TMPDIR": home,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RUMORRAY_RAY_PORT": free_port(),
            "RUMORRAY_DASHBOARD_PORT": free_port(),
            # Or Ray's client would look for this machine's address by way of a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }


def test_jobs_prepare_and_train_on_the_local_cluster(environment, corpus, tmp_path):
    def shell(*command):
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    submit = ["ray", "job", "submit", "--", "python"]
    options = ["--data", corpus.shards[0].path.parent, "--seed", "7"]
    options += [f"--set={name}={value}" for name, value in SMALL.items()]
    shell("cluster/local.sh", "up")
    try:
        head = psutil.Process(int(Path(environment["HOME"], "rumorray/cluster/pid").read_text()))
        daemons = [head, *head.children(recursive=True)]
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{environment['RUMORRAY_DASHBOARD_PORT']}/api/jobs/"
            )
        assert "Encoding" in shell(*submit, "jobs/prepare.py", *options)
        log = shell(*submit, "jobs/train_idmo.py", *options, "--out", tmp_path / "run")
    finally:
        shell("cluster/local.sh", "down")
    assert "Encoding" not in log
    assert str(tmp_path / "run") in log
    assert rumorray.load(tmp_path / "run").metrics["seed"] == 7
    alive = psutil.wait_procs(daemons, timeout=10)[1]
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


def test_without_options_a_job_trains_on_the_sample_and_writes_under_runs():
    _, data, _, out = with_defaults("idmo-sa", [])
    assert rumorray.read(data).manifest.synthetic
    assert out.startswith("runs/idmo-sa-")


def test_a_run_is_not_left_in_rays_copy_of_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "working_dir_files").mkdir()
    monkeypatch.chdir(tmp_path / "working_dir_files")
    assert Path(with_defaults("idmo-sa", ["--data=x"])[-1]).is_absolute()
    with pytest.raises(UserError, match="absolute path"):
        with_defaults("idmo-sa", ["--data=x", "--out", "run"])
