import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import rumorray
from rumorray import UserError


def current_model(registry):
    return rumorray.load(registry).predict({"text": "x"})[0]["model"]


def test_a_registry_serves_the_last_promoted_run_and_rolls_back(
    svm_run, anytime_run, cli, tmp_path
):
    registry, copy = tmp_path / "registry", shutil.copytree(svm_run.folder, tmp_path / "svm")
    for run in (copy, anytime_run.folder):
        assert cli("promote", run, "--registry", registry)[0] == 0
    shutil.rmtree(copy)
    assert json.loads(cli("predict", registry, "--text", "x")[1])["model"] == "anytime"
    assert "1 (current)" in cli("rollback", registry)[1]
    assert current_model(registry) == "svm"
    assert "No version was current before" in cli("rollback", registry)[2]
    assert "no version 7" in cli("rollback", registry, "--to", 7)[2]
    cli("rollback", registry, "--to", 2)
    listed = json.loads(cli("versions", registry, "--json")[1])
    assert (listed["current"], [one["model"] for one in listed["versions"]]) == (
        2,
        ["svm", "anytime"],
    )


def test_a_worse_run_is_refused_on_cascades_that_neither_has_seen(svm_run, records, tmp_path):
    other = {"rumor": "non-rumor", "non-rumor": "rumor"}
    flipped = [record | {"label": other[record["label"]]} for record in records[:100]]
    worse = rumorray.train("svm", flipped, tmp_path / "worse", local=True, split="random")
    registry, corpus = tmp_path / "registry", rumorray.read(records)
    rumorray.promote(svm_run, registry, data=records)
    with pytest.raises(UserError, match="worse than the current"):
        rumorray.promote(worse, registry, data=records)
    seen = corpus.select(svm_run.has_seen(corpus) | worse.has_seen(corpus))
    with pytest.raises(UserError, match="every cascade"):
        rumorray.promote(worse, registry, data=seen)
    assert [path.name for path in (registry / "versions").iterdir()] == ["1"]

    check = rumorray.promote(worse, registry, data=records, force=True)["versions"][1]["check"]
    assert check["cascades"] == len(corpus) - len(seen)
    assert check["macro_f1"] < check["macro_f1_before"]
    assert rumorray.promote(svm_run, registry, data=records)["current"] == 3


def test_a_damaged_run_or_a_failed_copy_changes_nothing(
    svm_run, anytime_run, tmp_path, monkeypatch
):
    registry, damaged = tmp_path / "registry", shutil.copytree(svm_run.folder, tmp_path / "damaged")
    (damaged / "detector" / "model.safetensors").write_bytes(b"cut")
    rumorray.promote(svm_run, registry)
    before = rumorray.promote(anytime_run, registry)
    with pytest.raises(UserError, match="damaged"):
        rumorray.promote(damaged, registry)
    shutil.rmtree(registry / "versions" / "1")
    with pytest.raises(UserError, match="does not exist"):
        rumorray.rollback(registry)

    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copytree", fill_the_disk)
    with pytest.raises(UserError, match="is full"):
        rumorray.promote(svm_run, registry)
    assert rumorray.versions(registry) == before
    assert current_model(registry) == "anytime"


def test_promotions_at_once_are_all_kept_and_a_reader_never_fails(svm_run, tmp_path):
    registry = tmp_path / "registry"
    rumorray.promote(svm_run, registry)
    with ThreadPoolExecutor(4) as pool:
        promoting = [pool.submit(rumorray.promote, svm_run, registry) for _ in range(4)]
        while not all(one.done() for one in promoting):
            assert current_model(registry) == "svm"
    assert [one["number"] for one in rumorray.versions(registry)["versions"]] == [1, 2, 3, 4, 5]


def test_a_folder_with_other_things_is_no_registry(svm_run, write):
    folder = write({"notes.txt": "mine"})
    with pytest.raises(UserError, match="holds something else"):
        rumorray.promote(svm_run, folder)
    with pytest.raises(UserError, match="not a registry"):
        rumorray.rollback(folder)
    with pytest.raises(UserError, match="in the run itself"):
        rumorray.promote(svm_run, svm_run.folder / "registry")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
