"""Spaces, goals and the rules by which trials are compared and cut short."""

from types import SimpleNamespace

import numpy as np
import pytest

from rumorray import UserError
from rumorray.metrics.curves import THRESHOLDS, Curves
from rumorray.metrics.paired import mean_interval
from rumorray.models.catalog import find_model, model_names
from rumorray.workflows.tuning.goal import Goal, best_compromise, on_front
from rumorray.workflows.tuning.lambda_study import simplex_grid
from rumorray.workflows.tuning.model_study import choose_space
from rumorray.workflows.tuning.search import median_pace
from rumorray.workflows.tuning.space import SearchSpace
from rumorray.workflows.tuning.trial import matched_credit

IDMO = find_model("idmo-sa").settings_type


@pytest.mark.parametrize("model", model_names())
def test_every_point_of_a_models_own_space_is_valid(model):
    import optuna

    kind = find_model(model).settings_type
    space = choose_space(None, kind(), {}, Goal.parse([], ["er<=0.2"]))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    points = [study.ask(space.distributions()).params for _ in range(10)]
    assert len({kind.resolve(space.settings_at(point)) for point in points}) > 1
    assert any(not name.startswith("stop.") for name in space.dimensions)


def test_what_the_user_sets_leaves_the_default_space():
    space = choose_space(None, IDMO(), {"dropout": 0.1}, Goal.parse([], []))
    assert "l2" in space.dimensions
    assert "dropout" not in space.dimensions


def test_a_range_is_whole_or_not_as_its_setting_is():
    given = {"text": {"min_count": {"low": 1, "high": 5}}, "gamma": {"low": 0, "high": "2e0"}}
    space = SearchSpace.checked(given, IDMO, {})
    assert [type(one).__name__[0] for one in space.distributions().values()] == ["I", "F"]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"dropuot": [0.1]}, "Did you mean 'dropout'"),
        ({"dropout": [0.1, 1.5]}, "dropout: Input should be less than 1"),
        ({"dropout": 0.1}, "needs a list of choices"),
        ({"dropout": []}, "needs a list of choices"),
        ({"dropout": {"low": 0.5, "high": 0.1}}, "low must be below high"),
        ({"dropout": {"low": 0.1, "hi": 0.5}}, "high: Field required"),
        ({"l2": {"low": 0, "high": 1, "log": True}}, "log needs a low above 0"),
        ({"hidden": {"low": 8, "high": 16, "step": 0.5}}, "whole step"),
        ({"epochs": [1, 2]}, "both set and searched"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(UserError, match=message):
        SearchSpace.checked(space, IDMO, {"epochs": 3})


def test_a_goal_knows_which_way_is_better():
    goal = Goal.parse(["Accuracy", "MS"], ["ER <= .2", "recall>=0.9"])
    figures = {"accuracy": 0.9, "stability": 0.1, "early_rate": 0.2, "recall": 0.9}
    assert goal.scores(figures) == [0.9, -0.1]
    assert goal.is_met(figures)
    assert not goal.is_met(figures | {"early_rate": 0.21})
    assert not goal.is_met(figures | {"recall": 0.89})


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_what_nothing_beats_and_holds_the_compromise(seed):
    scores = np.random.default_rng(seed).integers(5, size=(30, 3)).astype(float)
    beaten = [any((b >= a).all() and (b > a).any() for b in scores) for a in scores]
    assert on_front(scores).tolist() == [not one for one in beaten]
    assert not beaten[best_compromise(scores)]
    assert best_compromise(scores[:, :1]) == scores[:, 0].argmax()


def test_the_compromise_is_no_extreme():
    assert best_compromise(np.array([[0.95, -0.9], [0.94, -0.2], [0.7, -0.1]])) == 1


def test_the_grid_covers_the_inside_of_the_simplex():
    grid = np.array(simplex_grid(0.1))
    assert len(np.unique(grid, axis=0)) == 36
    assert grid.min() == 0.1
    assert np.allclose(grid.sum(axis=1), 1)
    for step in (0, 0.3, 0.5, -1, float("nan")):
        with pytest.raises(UserError, match="--step"):
            simplex_grid(step)


def test_a_trial_is_cut_when_it_trails_the_median_after_three_epochs():
    def trials(*curves):
        return [SimpleNamespace(epochs=[{"validation_loss": v} for v in one]) for one in curves]

    rivals = trials([9, 8, 3, 2], [9, 8, 5, 6], [9, 4], [9, 9, 9, 9])
    pace = median_pace(rivals)
    assert pace.losses[2:] == (4.5, 4.5)
    assert not pace.is_missed([20, 20])
    assert pace.is_missed([20, 20, 5])
    assert not pace.is_missed([4, 20, 20])
    assert not median_pace(rivals[:3]).is_missed([20] * 4)


def test_matched_accuracy_mixes_the_two_thresholds_around_the_rate():
    """Wrong at the source and right from the second threshold on; each reads 5% more."""
    steps = np.arange(len(THRESHOLDS))[None].repeat(2, axis=0)
    outcomes = SimpleNamespace(
        labels=np.array([0, 1]), reposts=np.array([100, 100]), at_source=np.eye(2)[::-1]
    )
    answers = np.where(steps >= 1, outcomes.labels[:, None], 1 - outcomes.labels[:, None])
    curves = Curves(steps, steps, answers, read_by_threshold=5 * (steps + 1))
    credits = [matched_credit(outcomes, curves, rate).mean() for rate in (0.01, 0.06, 0.1, 0.99)]
    assert credits == pytest.approx([0, 0.2, 1, 1])


def test_copies_of_a_claim_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=40)
    once = mean_interval(values, np.arange(40))
    assert mean_interval(values.repeat(5), np.arange(40).repeat(5)) == pytest.approx(once)
    assert once[1] - values.mean() == pytest.approx(2.0227 * values.std(ddof=1) / 40**0.5, 1e-3)
