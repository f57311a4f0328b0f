"""The real command on Ray Serve: deaths under load, `serve run`, and generated requests."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests

import rumorray
from rumorray.engine.ray_serve import free_port
from tests.servers import TOKEN, as_stream, assert_same_verdict, eventually, with_own_ids

pytestmark = pytest.mark.system

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


class Server:
    def __init__(self, process):
        self.process = psutil.Process(process.pid)
        self.url = json.loads(process.stdout.readline())["url"]

    def get(self, path):
        return requests.get(self.url + path, timeout=30).json()

    def replicas(self):
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * ("ServeReplica" in " ".join(child.cmdline()))
        return found


@contextmanager
def command(*arguments, **environment):
    line = [BIN / "rumorray", *map(str, arguments), "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        try:
            yield Server(process)
        finally:
            process.send_signal(signal.SIGINT)


class Platform:
    """Sends each list until it is acknowledged, and never again."""

    def __init__(self, url, records):
        posts = sorted(
            (post for one in records for post in as_stream(one)), key=lambda p: p["time"]
        )
        self.url, self.lists = url, [posts[at : at + 5] for at in range(0, len(posts), 5)]
        self.failures, self.sent, self.hurry = 0, 0, threading.Event()

    def send(self, posts):
        self.hurry.wait(0.1)
        eventually(lambda: self._acknowledged(posts), seconds=120)
        self.sent += 1

    def goes_on(self):
        before = self.sent
        eventually(lambda: self.sent >= before + 10, seconds=120)

    def _acknowledged(self, posts):
        with suppress(requests.RequestException):
            if requests.post(f"{self.url}/v1/posts", json=posts, timeout=30).ok:
                return True
        self.failures += 1
        return False


@pytest.mark.parametrize(("kind", "replicas"), [("sqlite", 1), ("postgres", 2)])
def test_no_death_or_promotion_loses_a_post_or_repeats_an_alert(
    kind, replicas, request, records, svm_run, anytime_run, tmp_path
):
    store = tmp_path / "s.db"
    if kind == "postgres":
        store = request.getfixturevalue("postgres").new_database()
    records, registry = list(map(with_own_ids, records)), tmp_path / "registry"
    rumorray.promote(svm_run, registry)
    port = free_port("127.0.0.1", 0)
    arguments = ["serve", registry, "--store", store, "--port", port, "--replicas", replicas]
    with command(*arguments) as server, ThreadPoolExecutor(2) as pool:
        platform = Platform(server.url, records)
        sending = pool.map(platform.send, platform.lists)
        platform.goes_on()
        rumorray.promote(anytime_run, registry)
        eventually(lambda: server.get("/v1/models")[0]["version"] == "2")
        platform.goes_on()
        assert platform.failures == 0

        victim = server.replicas()[0]
        victim.send_signal(signal.SIGKILL)
        eventually(lambda: len(set(server.replicas()) - {victim}) == replicas, seconds=90)
        platform.goes_on()
        before = server.get("/v1/alerts?limit=1000")["alerts"]
        if replicas == 1:  # the command alone; its replica must follow, and give up the port
            [replica] = server.replicas()
            everything = server.process.children(recursive=True)
            server.process.kill()
            eventually(lambda: not _is_alive(replica), seconds=5)
            _kill(everything)
        else:
            _kill([server.process, *server.process.children(recursive=True)])
        with command(*arguments) as server:
            platform.goes_on()
            platform.hurry.set()
            list(sending)
            for record, offline in zip(records, anytime_run.predict(records), strict=True):
                assert_same_verdict(server.get(f"/v1/cascades/{record['id']}"), offline)
            alerts = server.get("/v1/alerts?limit=1000")["alerts"]
            children = server.process.children(recursive=True)
    assert before == alerts[: len(before)] != []
    assert len({alert["cascade"] for alert in alerts}) == len(alerts)
    eventually(lambda: not any(map(_is_alive, children)))


def test_a_replayed_corpus_gets_its_offline_verdicts_and_no_request_gets_a_5xx(
    anytime_run, corpus, tmp_path, cli, monkeypatch
):
    arguments = ["serve", anytime_run.folder, "--store", tmp_path / "s.db", "--port", 0]
    with command(*arguments, RUMORRAY_TOKEN=TOKEN) as server:
        status, _, error = cli("replay", corpus.folder, "--url", server.url)
        assert (status, "RUMORRAY_TOKEN" in error) == (2, True)
        monkeypatch.setenv("RUMORRAY_TOKEN", TOKEN)
        sent = json.loads(cli("replay", corpus.folder, "--url", server.url, "--json")[1])
        assert sent["statuses"] == {"stored": 12_000}
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        listed = requests.get(f"{server.url}/v1/cascades?limit=1000", headers=bearer).json()
        served = {one["id"]: one for one in listed}
        for offline in anytime_run.predict(corpus):
            assert_same_verdict(served[offline["id"]], offline)

        checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
        generate = [BIN / "schemathesis", "run", f"{server.url}/openapi.json", "--checks", checks]
        generate += ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "0", "-n", "40"]
        found = subprocess.run(generate, cwd=tmp_path, capture_output=True, text=True)
        assert found.returncode == 0, found.stdout[-6000:]


def test_the_config_in_serve_deploys_and_gains_a_replica_under_load(
    anytime_run, records, tmp_path, monkeypatch
):
    import yaml
    from ray.serve.schema import ServeDeploySchema

    from rumorray.engine.cluster import ray_session

    config = ServeDeploySchema(**yaml.safe_load((ROOT / "serve/config.yaml").read_text()))
    [deployed] = config.applications
    module, name = deployed.import_path.split(":")
    monkeypatch.setenv("RUMORRAY_STORE", str(tmp_path / "s.db"))
    build = getattr(__import__(module, fromlist=[name]), name)
    with ray_session(workers=2):
        from ray import serve

        port = free_port("127.0.0.1", 0)
        serve.start(http_options={"host": config.http_options.host, "port": port})
        serve.run(build(deployed.args | {"runs": [anytime_run.folder]}), name=deployed.name)

        def has_grown():
            [status] = serve.status().applications[deployed.name].deployments.values()
            return status.replica_states.get("RUNNING", 0) > 1

        def ask():
            while not done.is_set():
                requests.post(f"http://127.0.0.1:{port}/v1/predict", json=records[:20])

        done = threading.Event()
        with ThreadPoolExecutor(12) as pool:
            for _ in range(12):
                pool.submit(ask)
            try:
                eventually(has_grown, seconds=120)
            finally:
                done.set()
        serve.shutdown()


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
