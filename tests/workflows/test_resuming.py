"""Trainings that are interrupted: by Ctrl-C, by the driver's death, or by a full disk."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import rumorray
from rumorray import UserError
from rumorray.engine.monitor import Monitor
from rumorray.storage.cache import cache_path
from rumorray.storage.places import names_in
from rumorray.training.progress import Epoch
from tests.servers import eventually
from tests.sizes import SMALL

COMMAND = Path(sys.executable).with_name("rumorray")


@pytest.fixture
def interrupted(corpus, tmp_path, monkeypatch):
    """The arguments of a training that was stopped after its second epoch."""
    tell, arguments = Monitor.tell, ("idmo-sa", corpus, tmp_path / "run")

    def tell_until_stopped(self, event):
        if isinstance(event, Epoch) and event.number == 2:
            raise KeyboardInterrupt
        tell(self, event)

    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "tell", tell_until_stopped)
        with pytest.raises(KeyboardInterrupt):
            rumorray.train(*arguments, local=True, settings=SMALL)
    return arguments


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def losses(run):
    return [epoch["validation_loss"] for epoch in run.metrics["epochs"]]


def test_a_resumed_training_repeats_no_epoch_and_ends_as_if_unbroken(interrupted, idmo_run, capsys):
    kept = names_in(cache_path("checkpoints", "any").parent)
    capsys.readouterr()
    run = rumorray.train(*interrupted, local=True, settings=SMALL, resume=True)
    log = capsys.readouterr().err
    assert ("going on after epoch 2" in log, log.count("Epoch ")) == (True, 1)
    assert (losses(run), run.metrics["test"]) == (losses(idmo_run), idmo_run.metrics["test"])
    assert len(names_in(cache_path("checkpoints", "any").parent)) == len(kept) - 1


def test_other_settings_are_refused_by_resume_and_start_afresh_without_it(interrupted, capsys):
    other = SMALL | {"dropout": 0.1}
    with pytest.raises(UserError, match="differs in its settings"):
        rumorray.train(*interrupted, local=True, settings=other, resume=True)
    capsys.readouterr()
    rumorray.train(*interrupted, local=True, settings=other)
    assert capsys.readouterr().err.count("Epoch ") == SMALL["epochs"]


@pytest.mark.system
def test_ctrl_c_leaves_no_process_a_kill_no_worker_and_training_goes_on(corpus, tmp_path):
    command = [COMMAND, "train", "idmo-sa", "--data", corpus.folder, "--out", tmp_path / "run"]
    settings = SMALL | {"epochs": 15, "patience": 15, "strategy": "zero1"}
    command += ["--workers=2", "--resume", *(f"--set={k}={v}" for k, v in settings.items())]

    def stop_at_an_epoch(stop, ending=""):
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, **options) as driver:
            lines = (line for line in driver.stderr if line.startswith("Epoch "))
            first, _, _ = next(lines), next(lines), next(lines)
            started = psutil.Process(driver.pid).children(recursive=True)
            started = [one for one in started if is_alive(one) and ending in one.name()]
            assert started
            stop(driver.pid)
            driver.wait(60)
            eventually(lambda: not any(map(is_alive, started)), 60)
            return driver.returncode, first, "" if ending else driver.stderr.read()

    # A terminal signals the whole group.
    status, first, rest = stop_at_an_epoch(lambda pid: os.killpg(pid, signal.SIGINT))
    assert (status, first[:8], "Traceback" in rest) == (130, "Epoch 1:", False), rest
    assert names_in(tmp_path) == []
    _, first, _ = stop_at_an_epoch(lambda pid: os.kill(pid, signal.SIGKILL), "RayTrain")
    assert not first.startswith("Epoch 1:")
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert log.count("Epoch ") < 13
    assert (len(losses(rumorray.load(tmp_path / "run"))), names_in(tmp_path)) == (15, ["run"])


@pytest.mark.system
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize(
    ("full", "where"), [("out", "--local"), ("cache", "--local"), ("cache", "--workers=2")]
)
def test_a_full_disk_is_one_message_and_spares_the_earlier_run(
    corpus, idmo_run, tmp_path, full, where
):
    places = {name: tmp_path / name for name in ("out", "cache")}
    script = f"""
        mount -t tmpfs -o size=20m none {places[full]} && cp -r {idmo_run.folder} out/run
        "$@" --local --prepare-only >/dev/null 2>&1
        fallocate -l $(($(df -B1 --output=avail {full} | tail -1) - 30000)) {full}/ballast
        "$@" --overwrite {where}
        echo status $?; diff -r {idmo_run.folder} out/run && ls out
    """
    for folder in places.values():
        folder.mkdir()
    command = [COMMAND, "train", "idmo-sa", "--data", corpus.folder, "--out", "out/run"]
    command += [f"--set={name}={value}" for name, value in SMALL.items()]
    done = subprocess.run(
        ["unshare", "--mount", "bash", "-c", script, "bash", *command],
        cwd=tmp_path,
        env=os.environ | {"RUMORRAY_CACHE": str(places["cache"])},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.stdout.replace("ballast\n", "") == "status 2\nrun\n", done.stderr
    assert "Traceback" not in done.stderr
    assert "is full" in done.stderr.splitlines()[-1]
