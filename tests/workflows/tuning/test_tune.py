"""Whole sweeps, in this process and on Ray Tune."""

import json
import os
from dataclasses import dataclass, field

import pytest

import rumorray
from rumorray import UserError
from rumorray.engine.placement import Placement
from rumorray.engine.trials import run_trials
from rumorray.models.backend import Failure, Pace
from rumorray.workflows.plan import Plan
from rumorray.workflows.tuning import sweep
from tests.sizes import SMALL

FEATURES = {"features": [5, 20, 80], "function": ["improved", "original"]}
QUICK = {"local": True, "progress": False}
MAXENT = QUICK | {"space": FEATURES, "settings": {"iterations": 200}}


def test_a_sweep_ends_in_a_run_that_can_be_promoted(corpus, tmp_path, cli):
    out, space = tmp_path / "sweep", tmp_path / "space.yaml"
    space.write_text("features: [5, 80]\nsmoothing: {low: 1e-1, high: 2, log: true}")
    command = ["tune", "maxent", "--data", corpus.folder, "--out", out, "--space", space]
    command += ["--trials", 3, "--local", "--set", "iterations=200"]
    status, shown, _ = cli(*command)
    assert (status, "(winner)" in shown) == (0, True)

    results = json.loads(cli(*command, "--json")[1])
    best = max(results["trials"], key=lambda trial: trial["validation"]["macro_f1"])
    assert results["winner"]["trial"] == best["name"]
    assert rumorray.promote(out, tmp_path / "registry")["current"] == 1
    settings = rumorray.load(tmp_path / "registry").scorer.detector.settings
    assert best["settings"].items() <= settings.model_dump().items()
    assert "<svg" in (out / "report.html").read_text("utf-8")


def test_a_stopped_sweep_goes_on_and_a_failed_trial_ends_nothing(corpus, tmp_path, monkeypatch):
    real, begun = sweep.run_trial, []

    def troubled(plan, given, proposal):
        begun.append(proposal.name)
        if begun == ["000", "001"]:
            raise MemoryError("too large")
        if len(begun) == 4:
            raise KeyboardInterrupt
        return real(plan, given, proposal)

    monkeypatch.setattr(sweep, "run_trial", troubled)
    with pytest.raises(KeyboardInterrupt):
        rumorray.tune("maxent", corpus, tmp_path, trials=99, **MAXENT)
    assert "too large" in (tmp_path / "trials" / "001.log").read_text()
    with pytest.raises(UserError, match="has no winner"):
        rumorray.load(tmp_path)

    results = rumorray.tune("maxent", corpus, tmp_path, trials=9, **MAXENT)
    assert begun == ["000", "001", "002", "003", "001", "003", "004", "005", "006"]
    assert len({json.dumps(trial["settings"]) for trial in results["trials"]}) == 1 + 6
    with pytest.raises(UserError, match="differs in its design"):
        rumorray.tune("maxent", corpus, tmp_path, objectives=["auc"], **MAXENT)


def test_settings_that_failed_are_not_proposed_again(corpus, tmp_path):
    space = {"stop.lowest": [0.6, 0.98], "stop.highest": [0.96, 0.99]}
    results = rumorray.tune("maxent", corpus, tmp_path, trials=9, **MAXENT | {"space": space})
    assert (len(results["trials"]), len(results["failures"])) == (1 + 3, 1)


def test_no_trial_reads_the_test_part(corpus, tmp_path, monkeypatch):
    real = sweep.run_trial

    def blind(plan, given, proposal):
        split = type(plan.split)(plan.split.kind, plan.split.train, plan.split.validation, None)
        return real(Plan(**vars(plan) | {"split": split}), given, proposal)

    monkeypatch.setattr(sweep, "run_trial", blind)
    results = rumorray.tune("maxent", corpus, tmp_path, trials=2, **MAXENT)
    assert (len(results["trials"]), results["failures"]) == (2, {})


def test_the_winner_keeps_the_constraint_or_there_is_none(corpus, tmp_path):
    goal = {"objectives": ["auc", "ece"], "trials": 4, **MAXENT}
    free = rumorray.tune("maxent", corpus, tmp_path / "free", **goal)
    assert free["winner"]["trial"] in free["front"]

    with pytest.raises(UserError, match=r"No trial has auc<=0"):
        rumorray.tune("maxent", corpus, tmp_path / "none", constraints="auc<=0", **goal)
    assert not (tmp_path / "none" / "winner").exists()
    worst = min(trial["validation"]["auc"] for trial in free["trials"])
    bound = f"auc<={worst + 1e-6:.7f}"
    held = rumorray.tune("maxent", corpus, tmp_path / "held", constraints=[bound], **goal)
    figures = {trial["name"]: trial["validation"] for trial in held["trials"]}
    assert figures[held["winner"]["trial"]]["auc"] == worst


def test_a_trial_that_falls_behind_is_cut_short(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("rumorray.workflows.tuning.search.median_pace", lambda _: Pace((9, 0)))
    results = rumorray.tune("idmo-sa", corpus, tmp_path, trials=2, settings=SMALL, **QUICK)
    epochs = [(len(one["epochs"]), one["pruned"]) for one in results["trials"]]
    assert (epochs, results["front"]) == ([(3, False), (2, True)], ["000"])


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ("lamda", {}, "no study or model 'lamda'"),
        ("svm", {"space": {"trees": [1]}}, "no setting 'trees'"),
        ("svm", {"objectives": ["speed"]}, "no metric 'speed'"),
        ("svm", {"constraints": ["early_rate"]}, "Write a constraint as"),
        ("svm", {"constraints": ["er<=20"]}, "Write 20% as 0.2"),
        ("svm", {"step": 0.2}, "no use for --step"),
        ("svm", {"trials": 0}, "at least 1"),
        ("lambda", {"settings": {"weights": [1, 0, 0]}}, "sets weights itself"),
        ("sensitivity", {"space": {"l2": {"low": 0, "high": 1}}}, "a list"),
    ],
)
def test_a_mistake_is_refused_before_the_data_is_read(study, options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        rumorray.tune(study, tmp_path / "absent", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_sensitivity_study_trains_the_unchanged_settings_once(corpus, tmp_path):
    space = {"alpha": [0.5, 0.8], "dropout": [0.2]}
    settings = SMALL | {"epochs": 1, "dropout": 0.2}
    results = rumorray.tune(
        "sensitivity", corpus, tmp_path, space=space, settings=settings, **QUICK
    )
    assert [trial["name"] for trial in results["trials"]] == ["alpha-0", "unchanged"]
    assert "ROC for each alpha" in (tmp_path / "report.html").read_text("utf-8")


def test_the_lambda_study_on_ray_tune(corpus, tmp_path, shared_ray):
    settings = SMALL | {"epochs": 1, "train_reposts": 10}
    results = rumorray.tune("lambda", corpus, tmp_path, step=1 / 3, trials=1, settings=settings)
    arms = {arm["name"]: arm for arm in results["arms"]}
    assert list(arms) == ["solver", "grid", "optuna", "equal", "focal", "unbounded", "mean"]
    tuning_bounds = [one["seconds"] for one in results["trials"] if "solver" in one["name"]]
    assert arms["solver"]["seconds"] == pytest.approx(sum(tuning_bounds))
    assert len(tuning_bounds) == 3
    assert arms["mean"]["lambda"] == pytest.approx(arms["solver"]["lambda"], abs=1e-3)

    runs = [rumorray.load(run).metrics for run in tmp_path.glob("finalists/runs/*/*")]
    assert sorted(run["seed"] for run in runs) == [0] * 4 + [1] * 4 + [2] * 4
    assert {run["split"]["checksum"] for run in runs} == {results["split"]["checksum"]}
    low, high = results["finalists"][1]["interval"]
    assert (results["verdict"] == "tie") == (low <= 0 <= high)
    assert rumorray.load(tmp_path).predict([{"text": "真的吗"}])


def test_a_trial_of_two_workers_runs_on_ray_train_with_two_cpus(corpus, tmp_path, shared_ray):
    options = {"space": {"dropout": [0.45]}, "settings": SMALL | {"epochs": 1}}
    [trial] = rumorray.tune("sensitivity", corpus, tmp_path, workers=2, **options)["trials"]
    assert len(trial["epochs"]) == 1


@dataclass
class Listed:
    waiting: list
    ended: dict = field(default_factory=dict)

    def propose(self):
        return self.waiting.pop(0) if self.waiting else None

    def record(self, proposal, result):
        self.ended[proposal] = result


def test_actors_are_reused_and_the_death_of_one_costs_one_trial(shared_ray):
    def work(number):
        return os._exit(1) if number == 3 else os.getpid()

    agenda = Listed(list(range(10)))
    run_trials(work, agenda, Placement(), on_ray_train=False)
    assert isinstance(agenda.ended.pop(3), Failure)
    assert len(agenda.ended) == 9
    assert len(set(agenda.ended.values())) <= 4
