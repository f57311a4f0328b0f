import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import rumorray
from rumorray import UserError
from tests.sizes import SMALL

OPTIONS = {"split": "random", "folds": 2, "seeds": 2, "local": True}
SETTINGS = {"c": 1, "blind_svm:max_features": 2}


@pytest.fixture(scope="module")
def finished(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparisons") / "first"
    return out, rumorray.compare(
        ["blind_svm=svm", "svm"], corpus, out, settings=SETTINGS, **OPTIONS
    )


def test_models_are_ranked_tested_against_the_best_and_set_beside_the_majority(finished, corpus):
    _, results = finished
    best, blind, majority = results["models"]
    assert [row["name"] for row in results["models"]] == ["svm", "blind_svm", "majority"]
    assert (best["p_value"], blind["settings"]["max_features"]) == (None, 2)
    assert max(blind["p_value"], majority["p_value"]) < 0.01
    largest = max(corpus.info()["labels"].values()) / len(corpus)
    assert majority["test"]["accuracy"] == pytest.approx(largest)
    assert [run["split"] for run in best["runs"]] == [run["split"] for run in blind["runs"]]
    assert len({run["split"]["checksum"] for run in best["runs"]}) == 4


def test_every_prediction_is_saved_and_gives_the_figures(finished, corpus):
    out, results = finished
    saved = pq.read_table(out / "predictions.parquet", filters=[("model", "=", "svm")]).to_pydict()
    assert (
        len(set(zip(saved["seed"], saved["id"], strict=True)))
        == len(saved["id"])
        == 2 * len(corpus)
    )
    figures = results["models"][0]["test"]
    assert np.mean(np.equal(saved["label"], saved["predicted"])) == figures["accuracy"]
    assert figures["cascades"] == len(corpus)
    run = rumorray.load(out / "runs/svm/seed0-fold0")
    [first] = run.predict([one for one in corpus if one["id"] == saved["id"][0]])
    assert first["probability"] == pytest.approx(saved["probability"][0])


def test_the_tables_agree_and_escape_names(finished):
    out, results = finished
    accuracy = results["models"][1]["test"]["accuracy"]
    rows = list(csv.DictReader((out / "table.csv").read_text().splitlines()))
    assert (rows[1]["name"], float(rows[1]["accuracy"])) == ("blind_svm", accuracy)
    assert f"| blind\\_svm | {accuracy:.3f} (" in (out / "table.md").read_text()
    assert f"blind\\_svm & {accuracy:.3f} (" in (out / "table.tex").read_text()
    assert f"<td>{accuracy:.3f} (" in (out / "report.html").read_text()
    assert json.loads((out / "results.json").read_text()) == results


def test_it_goes_on_where_it_stopped(finished, corpus, tmp_path):
    out = shutil.copytree(finished[0], tmp_path / "out")
    (out / "runs/svm/seed1-fold1").rename(out / "runs/svm/seed1-fold1.partial-0")
    before = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/*-fold?/run.json")}
    again = rumorray.compare(["blind_svm=svm", "svm"], corpus, out, settings=SETTINGS, **OPTIONS)
    assert [row["test"] for row in again["models"]] == [
        row["test"] for row in finished[1]["models"]
    ]
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert (len(before), len(list(out.glob("runs/*/*")))) == (7, 8)


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"settings": {"c": 2}}, "another model, split or settings"), ({"folds": 3}, "in its folds")],
)
def test_it_never_mixes_with_another_comparison(finished, corpus, change, reason):
    with pytest.raises(UserError, match=reason):
        rumorray.compare(["svm"], corpus, finished[0], **OPTIONS | {"settings": {"c": 1}} | change)


def test_on_ray_one_models_failure_leaves_the_others(corpus, tmp_path, shared_ray):
    variants = {"svm": None, "wild": {"model": "idmo", "learning_rate": 1e30, **SMALL}}
    (tmp_path / "c.yaml").write_text(json.dumps(variants).replace("1e+30", "1.0e+30"))
    results = rumorray.compare([], corpus, tmp_path / "out", config=tmp_path / "c.yaml")
    assert [row["name"] for row in results["models"]] == ["svm", "majority"]
    assert "learning_rate" in results["failures"]["wild"]
    assert "Traceback" in (tmp_path / "out/runs/wild/seed0-fold0.log").read_text()
    assert "| wild | failed |" in (tmp_path / "out/table.md").read_text()


@pytest.mark.parametrize(
    ("models", "options", "reason"),
    [
        (["svm", "svm"], {}, "its own plain word"),
        (["../up=svm"], {}, "its own plain word"),
        (["svn"], {}, "no model 'svn'"),
        (["svm"], {"settings": {"epochs": 2}}, "fits none of svm"),
        (["svm"], {"settings": {"svm:cc": 2}}, "svm: There is no setting 'cc'"),
        (["svm"], {"seeds": 0}, "at least 1"),
        ([], {}, "Name the models"),
    ],
)
def test_mistakes_are_refused_before_the_data_is_opened(tmp_path, models, options, reason):
    with pytest.raises(UserError, match=reason):
        rumorray.compare(models, tmp_path / "absent", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_model_of_another_package_is_checked_trained_and_compared_on_ray(corpus, tmp_path):
    example = shutil.copytree(
        Path(__file__).parents[2] / "examples/keyword-model", tmp_path / "src"
    )
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    install = ["pip", "install", "--quiet", *offline, "--target", tmp_path / "site", example]
    subprocess.run([sys.executable, "-m", *install], check=True)
    script = f"""
import rumorray, rumorray.testing
from rumorray.engine.cluster import ray_session
rumorray.testing.check_detector("keywords")
with ray_session():
    run = rumorray.train("keywords", "{corpus.folder}", "run")
    results = rumorray.compare(["keywords", "svm"], "{corpus.folder}", "out")
[row] = [row for row in results["models"] if row["name"] == "keywords"]
assert row["test"] == run.metrics["test"] and row["test"]["auc"] > 0.7
"""
    own = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment = own | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, check=True)
