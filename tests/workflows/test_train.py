import shutil
import threading

import pytest

import rumorray
from rumorray import UserError
from rumorray.runs import folder
from rumorray.storage.cache import cached
from tests.sizes import SMALL


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"settings": {"epoch": 3}}, "no setting 'epoch'. Did you mean 'epochs'"),
        ({"settings": {"min_count": 3}}, "Did you mean 'text.min_count'"),
        ({"settings": {"dropout": 2}}, "dropout: Input should be less than 1"),
        ({"settings": {"strategy": "zero3"}}, "solver does not run under ZeRO stage 3"),
        ({"settings": {"weights": [1, 1, 1]}}, "add up to 1"),
        ({"settings": {"weights": [1, 0, 0], "bounds": [0, 0, 0]}}, "bounds are for the solver"),
        ({"settings": {"text.vectors.file": "absent.bin"}}, "not a file"),
        ({"settings": {"text": {"vectors": {"file": "v", "size": 3}}}}, "not for a file"),
        ({"settings": {"strategy": "zero2"}, "local": True}, "Drop --local"),
        ({"workers": 2, "local": True}, "one process"),
        ({"split": "chance"}, "claim, random"),
    ],
)
def test_bad_options_are_refused_before_the_data_is_even_opened(tmp_path, options, reason):
    with pytest.raises(UserError, match=reason):
        rumorray.train("idmo-sa", tmp_path / "absent", tmp_path / "run", **options)


def test_settings_override_the_config_file(corpus, tmp_path):
    (tmp_path / "c.yaml").write_text("c: [2]\nstop:\n  lowest: 0.7\n  highest: 0.8")
    options = {"config": tmp_path / "c.yaml", "settings": {"stop.lowest": 0.6}}
    run = rumorray.train("svm", corpus, tmp_path / "run", local=True, **options)
    settings = run.scorer.detector.settings
    assert (settings.c, settings.stop.lowest, settings.stop.highest) == ((2,), 0.6, 0.8)


def test_a_run_is_replaced_only_when_asked_and_only_by_a_whole_one(corpus, tmp_path, monkeypatch):
    def train(seed, **options):
        return rumorray.train("svm", corpus, tmp_path / "run", local=True, seed=seed, **options)

    def interrupt(*_):
        raise KeyboardInterrupt

    train(1)
    with pytest.raises(UserError, match="already exists"):
        train(2)
    assert train(3, overwrite=True).metrics["seed"] == 3
    monkeypatch.setattr(folder.pq, "write_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(4, overwrite=True)
    assert rumorray.load(tmp_path / "run").metrics["seed"] == 3
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_overwrite_never_deletes_a_users_files(corpus, svm_run, tmp_path):
    run = shutil.copytree(svm_run.folder, tmp_path / "run")
    (run / "notes.txt").touch()
    with pytest.raises(UserError, match="already exists"):
        rumorray.train("svm", corpus, run, local=True, overwrite=True)


def test_the_working_folder_is_refused_before_training(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="working folder"):
        rumorray.train("svm", corpus, ".", local=True)


def test_a_training_that_diverges_says_so(corpus, tmp_path):
    settings = SMALL | {"learning_rate": 1e30}
    with pytest.raises(UserError, match="Lower the learning_rate"):
        rumorray.train("idmo-sa", corpus, tmp_path / "run", local=True, settings=settings)


def test_forty_rows_give_a_run_that_says_it_is_uncalibrated(records, tmp_path):
    run = rumorray.train("svm", records[:40], tmp_path / "run", local=True)
    assert run.metrics["calibrated"] is False


def test_the_baseline_learns_the_synthetic_corpus_and_says_that_it_is_synthetic(svm_run):
    assert svm_run.metrics["test"]["auc"] > 0.75
    assert svm_run.metrics["calibrated"]
    assert svm_run.metrics["corpus"]["synthetic"]


def test_of_two_commands_that_need_one_cache_entry_only_one_builds_it(tmp_path):
    builds, gate = [], threading.Barrier(2)

    def ask():
        gate.wait()
        cached(tmp_path / "entry", lambda staging: builds.append((staging / "x").touch()))

    threads = [threading.Thread(target=ask) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(builds) == 1
    assert (tmp_path / "entry/x").exists()


def test_flipping_every_test_label_changes_no_choice(records, tmp_path):
    def train(name, test_label):
        parts = ["train"] * 4 + ["validation", "test"]
        given = [one | {"split": parts[at % 6]} for at, one in enumerate(records)]
        given = [
            one | {"label": test_label(one)} if one["split"] == "test" else one for one in given
        ]
        options = {"split": "given", "local": True, "settings": SMALL}
        return rumorray.train("idmo-sa", given, tmp_path / name, **options)

    true = train("true", lambda one: one["label"])
    flipped = train("flipped", lambda one: "non-rumor" if one["label"] == "rumor" else "rumor")
    assert true.predict(records[:20]) == flipped.predict(records[:20])
    assert true.metrics["thresholds"] == flipped.metrics["thresholds"]
    assert true.metrics["test"]["accuracy"] == pytest.approx(
        1 - flipped.metrics["test"]["accuracy"]
    )


@pytest.mark.parametrize("model", ["svm", "maxent", "two-step", "svm-ts"])
def test_a_model_of_one_process_learns_from_a_bounded_sample_and_says_so(model, corpus, tmp_path):
    settings = {"max_cascades": 100}
    metrics = rumorray.train(model, corpus, tmp_path / "r", local=True, settings=settings).metrics
    said = f"It uses 100 of the {metrics['split']['train']} training cascades, for max_cascades."
    assert said in metrics["remarks"]
