"""A head and two worker nodes that share only S3. The last test costs the cluster a node."""

import json
import os
import shlex
import shutil

import pyarrow.parquet as pq
import pytest

from benchmarks.failover import S3, ask, scenario, upload
from benchmarks.nodes import cluster
from tests.servers import TOKEN, eventually
from tests.sizes import SMALL
from tests.tasks import NO_DROPOUT

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(os.geteuid() != 0, reason="making namespaces needs root"),
]

SMALL_IDMO = [f"--set={name}={value}" for name, value in SMALL.items()]
# What makes each manifest's job small enough for a test.
SMALLER = {
    "train-idmo": SMALL_IDMO,
    "train-mtl": ["--set=epochs=1", "--set=width=16", "--set=text.vectors.epochs=1"],
    "tune-lambda": [*SMALL_IDMO, "--set=epochs=1", "--step=0.3333333333", "--trials=1"],
}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, corpus, moods):
    server = {"RUMORRAY_TOKEN": TOKEN, "RUMORRAY_STORE": "/mnt/store.db"}
    with cluster(tmp_path_factory.mktemp("nodes"), **server) as started:
        upload(started.head, corpus.folder)
        upload(started.head, moods, "sentiment")
        yield started


def submit(head, *command):
    return head.run("ray", "job", "submit", "--address=http://127.0.0.1:8265", "--", *command)


@pytest.mark.parametrize("name", SMALLER)
def test_each_manifests_job_runs_and_leaves_a_run_on_s3(nodes, rendered, name):
    [job] = [one for one in rendered["base"] if one["metadata"]["name"] == name]
    command = shlex.split(job["spec"]["entrypoint"])
    submit(nodes.head, *command, *SMALLER[name])
    out = command[command.index("--out") + 1]
    prediction = nodes.workers[0].run("rumorray", "predict", out, "--text", "紧急扩散")
    assert 0 < json.loads(prediction)["probability"] < 1


def test_the_predicting_job_and_the_manifests_server_agree(nodes, rendered, svm_run, records):
    head = nodes.head
    shutil.copytree(svm_run.folder, head.disk / "run")
    head.run("rumorray", "promote", "/mnt/run", "--registry", f"{S3}/registry")
    arguments = [f"{S3}/registry", f"{S3}/corpus", "--out", "/mnt/scores.parquet"]
    submit(head, "python", "jobs/predict.py", *arguments)
    first = pq.read_table(head.disk / "scores.parquet").to_pylist()[0]

    [service] = [one for one in rendered["base"] if one["kind"] == "RayService"]
    (head.disk / "serve.yaml").write_text(service["spec"]["serveConfigV2"])
    head.run("serve", "deploy", "/mnt/serve.yaml")
    try:
        eventually(lambda: "RUNNING: 2" in head.run("serve", "status"), 120)
        for node in nodes.workers:
            served = ask(head, records[0]["text"], node.address)
            assert served["probability"] == pytest.approx(first["probability"], abs=1e-5)
    finally:
        head.run("serve", "shutdown", "--yes")


@pytest.mark.parametrize(
    ("cache", "options", "message"),
    [
        ("/mnt/cache", [], "do not share the cache"),
        (f"{S3}/cache", ["--data", "/mnt/small"], "do not have /mnt/small"),
        (f"{S3}/cache", ["--workers", "3"], "room for 2 workers"),
    ],
)
def test_what_the_cluster_cannot_do_is_refused_at_once(nodes, cache, options, message):
    command = ["rumorray", "train", "idmo-sa", "--data", f"{S3}/corpus", "--out", "/mnt/refused"]
    assert message in nodes.head.run("env", f"RUMORRAY_CACHE={cache}", *command, *options, status=2)


def test_a_training_that_loses_a_node_ends_as_an_unbroken_one_and_is_served(nodes):
    same_steps = [f"--set={name}={value}" for name, value in NO_DROPOUT.items()]
    result = scenario(nodes, [*SMALL_IDMO, *same_steps, "--set=epochs=6", "--set=patience=6"])
    unbroken, broken = result["unbroken"], result["broken"]
    assert unbroken["starts"] == ["Training on 2 workers."]
    assert broken["starts"][-1].startswith("Training on 1 worker, going on after epoch")
    assert broken["validation_losses"] == pytest.approx(unbroken["validation_losses"], abs=1e-3)
    assert broken["accuracy"] == unbroken["accuracy"]
    served, offline = result["probability"].values()
    assert served == pytest.approx(offline, abs=1e-5)
