"""Everything that is stored, on a real S3 server."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest

import rumorray
from benchmarks.nodes import BUCKET, MAKE_BUCKET, s3_environment, s3_server
from rumorray import UserError
from rumorray.serving.hosting import Host
from rumorray.storage import locks, publishing
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.locks import exclusively
from rumorray.storage.places import arrow_source, names_in, place, remove, transfer
from rumorray.storage.publishing import is_vacant, publish
from tests.sizes import SMALL

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
        ports = [one.getsockname()[1] for one in held]
    command = s3_server(tmp_path_factory.mktemp("s3"), "127.0.0.1", ports)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in s3_environment("127.0.0.1", ports[0]).items():
            patch.setenv(name, value)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as weed:
            try:
                subprocess.run([sys.executable, "-c", MAKE_BUCKET], check=True)
                yield
            finally:
                weed.kill()


@pytest.fixture
def s3(server, monkeypatch, tmp_path):
    """A new folder on S3, which also holds the cache."""
    folder = place(f"s3://{BUCKET}/{uuid.uuid4().hex} 空")
    monkeypatch.setenv("RUMORRAY_CACHE", str(folder / "cache"))
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    yield folder
    assert names_in(tmp_path / "cwd") == []  # as pathlib would make a folder named s3:


def test_the_commands_give_on_s3_what_they_give_on_a_disk(s3, cli, corpus, idmo_run, records):
    def run(*arguments):
        status, out, err = cli(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    data, out, registry = s3 / "corpus", s3 / "run", s3 / "registry"
    assert run("data", "import", corpus.folder, "--out", data)["checksum"] == corpus.checksum
    settings = [f"--set={name}={value}" for name, value in SMALL.items()]
    trained = run("train", "idmo-sa", "--data", data, "--out", out, "--local", *settings)
    assert (trained["test"], trained["run"]) == (idmo_run.metrics["test"], str(out))
    assert {"shards", "lexicons"} <= set(names_in(cache_path("shards", "any").parent.parent))
    assert run("evaluate", out, "--data", data)["accuracy"] == trained["test"]["accuracy"]

    for source in (out, idmo_run.folder):
        run("promote", source, "--registry", registry)
    host = Host("main", registry)
    assert (host.current.version, run("rollback", registry)["current"]) == ("2", 1)
    host.refresh()
    assert host.current.version == "1"

    run("claims", "add", "--claims", s3 / "claims", "--text", records[0]["text"], "--verdict=false")
    run("predict", registry, data, "--out", s3 / "p.parquet", "--local", "--claims", s3 / "claims")
    written = pq.ParquetFile(**arrow_source(s3 / "p.parquet")).read()
    assert written["id"].to_pylist() == [record["id"] for record in records]
    assert written["matched_claim"][0].is_valid


def test_comparisons_and_sweeps_go_on_where_they_stopped(s3, corpus):
    first = rumorray.compare(["svm"], corpus, s3 / "comparison", local=True)
    both = rumorray.compare(["svm", "naive-bayes"], corpus, s3 / "comparison", local=True)
    [again] = [row for row in both["models"] if row["name"] == "svm"]
    assert again["runs"] == first["models"][0]["runs"]
    before, after = (
        rumorray.tune("svm", corpus, s3 / "sweep", trials=count, local=True) for count in (2, 3)
    )
    assert after["trials"][:2] == before["trials"]
    assert rumorray.load(s3 / "sweep").scorer.model == "svm"


def test_raw_data_is_read_from_s3_and_read_again_when_it_changes(s3, jsonl, records):
    for count in (5, 7):
        transfer([(jsonl(records[:count]), s3 / "raw/posts.jsonl")])
        assert list(rumorray.read(s3 / "raw/posts.jsonl")) == records[:count]
        assert len(rumorray.read(str(s3 / "raw") + "/")) == count


def test_appending_keeps_the_users_own_files_and_an_export_imports_again(s3, cli, jsonl, records):
    rumorray.import_data(jsonl(records[:5]), s3 / "corpus")
    (s3 / "corpus/notes.txt").write_bytes(b"mine")
    with pytest.raises(UserError, match="already exists"):
        rumorray.import_data(jsonl(records[5:9]), s3 / "corpus")
    dry_run = [
        "data",
        "import",
        jsonl(records[5:9]),
        "--out",
        s3 / "corpus",
        "--append",
        "--dry-run",
    ]
    assert json.loads(cli(*dry_run, "--json")[1])["cascades"] == 9
    both = rumorray.import_data(jsonl(records[5:9]), s3 / "corpus", append=True)
    assert (len(both), (s3 / "corpus/notes.txt").read_bytes()) == (9, b"mine")
    rumorray.export_data(both, s3 / "all.jsonl")
    assert list(rumorray.read(s3 / "all.jsonl")) == list(both)
    assert [name for name in names_in(s3) if name.startswith("corpus")] == ["corpus"]


def break_uploads_to(target, monkeypatch):
    def broken(pairs):
        pairs = list(pairs)
        transfer(pairs[:2])
        if str(pairs[0][1]).startswith(f"{target}/"):
            raise OSError("the line broke")
        transfer(pairs[2:])

    monkeypatch.setattr(publishing, "transfer", broken)


def test_an_upload_that_breaks_is_no_run_and_does_not_block_the_next(s3, corpus, monkeypatch):
    with monkeypatch.context() as patch:
        break_uploads_to(s3 / "run", patch)
        with pytest.raises(OSError, match="broke"):
            rumorray.train("svm", corpus, s3 / "run", local=True)
    with pytest.raises(UserError, match="is not a run"):
        rumorray.load(s3 / "run")
    rumorray.train("maxent", corpus, s3 / "run", local=True)
    whole = rumorray.train("maxent", corpus, s3 / "other", local=True).folder
    assert names_in(s3 / "run/detector") == names_in(whole / "detector")


def test_an_overwrite_that_breaks_leaves_a_whole_run_beside_it(s3, corpus, monkeypatch):
    rumorray.train("svm", corpus, s3 / "run", local=True)
    break_uploads_to(s3 / "run", monkeypatch)
    for error, message in ((OSError, "broke"), (UserError, r"interrupted.*run-\w{8}")):
        with pytest.raises(error, match=message):
            rumorray.train("maxent", corpus, s3 / "run", local=True, overwrite=True)
    [spare] = [name for name in names_in(s3) if name.startswith("run-")]
    assert rumorray.load(s3 / spare).scorer.model == "maxent"


def test_a_broken_append_is_not_taken_for_an_empty_corpus(s3, jsonl, records, monkeypatch):
    rumorray.import_data(jsonl(records[:5]), s3 / "corpus")
    with monkeypatch.context() as patch:
        break_uploads_to(s3 / "corpus", patch)
        with pytest.raises(OSError, match="broke"):
            rumorray.import_data(jsonl(records[5:9]), s3 / "corpus", append=True)
    with pytest.raises(UserError, match="interrupted") as refusal:
        rumorray.import_data(jsonl(records[5:9]), s3 / "corpus", append=True)
    assert len(rumorray.read(re.search(r"is at (.*?)\. ", str(refusal.value))[1])) == 9


def test_one_whose_lock_has_passed_on_writes_nothing(s3):
    with exclusively(s3 / "thing"):
        remove(s3 / ".locks")  # as the next holder does with a ticket that has run out
        with pytest.raises(UserError, match="another took over"):
            publishing.replace_text(s3 / "thing", "late")
    assert not (s3 / "thing").exists()


def test_of_two_that_publish_at_once_neither_is_lost(s3):
    def publish_both():
        with publish(s3 / "out") as slow:
            (slow / "slow").touch()
            with publish(s3 / "out") as quick:
                (quick / "quick").touch()

    with pytest.raises(UserError, match="Something else wrote"):
        publish_both()
    kept = [names_in(s3 / name) for name in names_in(s3) if name.startswith("out")]
    assert kept == [["quick"], ["slow"]]


def test_many_at_once_build_a_cache_entry_once_and_lose_no_promotion(s3, svm_run):
    built = []

    def build(folder):
        built.append((folder / "file").write_text("x"))

    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: cached(cache_path("kind", "key"), build), range(4)))
        list(pool.map(lambda _: rumorray.promote(svm_run, s3 / "registry"), range(4)))
    assert (len(built), is_vacant(entries[0])) == (1, False)
    assert [one["number"] for one in rumorray.versions(s3 / "registry")["versions"]] == [1, 2, 3, 4]


def test_a_lock_outlasts_its_lease_while_its_holder_lives_and_no_longer(s3, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2)
    taken = threading.Event()

    def take():
        with exclusively(s3 / "thing"):
            taken.set()

    with exclusively(s3 / "thing"):
        threading.Thread(target=take).start()
        time.sleep(4)
        assert not taken.is_set()
    assert taken.wait(20)

    script = "import os, sys; from rumorray.storage import locks, places\n"
    script += "with locks.exclusively(places.place(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, str(s3 / "thing")], check=True)
    assert names_in(s3 / ".locks")
    take()


@pytest.mark.parametrize(
    ("address", "changed"),
    [("s3://nobucket/run", {}), (f"s3://{BUCKET}/run", {"AWS_SECRET_ACCESS_KEY": "wrong"})],
)
def test_a_wrong_bucket_or_key_is_one_message(s3, address, changed):
    command = [sys.executable, "-c", "from rumorray.cli.app import main; main()", "versions"]
    done = subprocess.run(
        [*command, address], env=os.environ | changed, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Cannot reach s3://" in done.stderr
