import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

import rumorray
from rumorray import UserError
from rumorray.models.contract import StopSettings
from rumorray.scoring.budget import NEVER, within_budget

BUDGET = StopSettings(max_missed=0.1, max_false_alarms=0.05)
USUAL = np.array([0.9, 0.9])


def traces(count, rng):
    """The benign class's probability as evidence mounts, and the labels."""
    labels = np.arange(count) % 2
    return expit(rng.normal(0.5 - labels[:, None], 1, (count, 8)).cumsum(axis=1)), labels


def errors(thresholds, benign, labels):
    missed = benign[labels == 1].max(axis=1) >= thresholds[0]
    return missed, 1 - benign[labels == 0].min(axis=1) >= thresholds[1]


def test_both_budgets_hold_on_new_cascades_at_least_95_times_in_100():
    rng = np.random.default_rng(0)
    future, kept = traces(40_000, rng), 0
    for _ in range(200):
        missed, alarms = errors(within_budget(USUAL, *traces(400, rng), BUDGET), *future)
        kept += missed.mean() <= 0.1 and alarms.mean() <= 0.05
    assert 190 <= kept < 200  # nor is it so strict that it could never fail


@pytest.mark.parametrize("seed", range(5))
def test_the_thresholds_are_the_earliest_that_clopper_and_pearson_allow(seed):
    held_out = traces(600, np.random.default_rng(seed))
    thresholds = within_budget(USUAL, *held_out, BUDGET)

    def bounds(thresholds):
        tests = (binomtest(int(one.sum()), len(one)) for one in errors(thresholds, *held_out))
        return np.array([test.proportion_ci(0.95).high for test in tests])

    assert (bounds(thresholds) <= [0.1, 0.05]).all()
    assert (bounds(thresholds - 0.01) > [0.1, 0.05]).all()


def test_a_side_without_a_budget_stays_and_a_hopeless_side_never_decides():
    sure_and_wrong = np.ones((200, 3)), np.arange(200) % 2
    assert within_budget(USUAL, *sure_and_wrong, StopSettings(max_missed=0.1)).tolist() == [
        NEVER,
        0.9,
    ]


def test_too_little_data_is_refused_before_training_with_what_it_needs(corpus, tmp_path):
    with pytest.raises(
        UserError, match=r"too small for stop\.max_missed=0\.01: that needs 299 distinct rumors"
    ):
        rumorray.train("svm", corpus, tmp_path / "run", settings={"stop.max_missed": 0.01})


def test_a_run_keeps_its_budget(corpus, tmp_path):
    settings = {"stop": {"max_missed": 0.25, "max_false_alarms": 0.25}}
    test = rumorray.train("svm", corpus, tmp_path / "run", local=True, settings=settings).metrics[
        "test"
    ]
    assert max(test["missed"], test["false_alarms"]) <= 0.25 < test["decided"]


def test_repeats_of_a_claim_are_no_further_evidence():
    benign, labels = traces(400, np.random.default_rng(0))
    again = np.tile(np.arange(400), 5)
    once = within_budget(USUAL, benign, labels, BUDGET)
    assert (within_budget(USUAL, benign[again], labels[again], BUDGET, again) == once).all()
