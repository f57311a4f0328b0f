from dataclasses import fields

import numpy as np
import pytest
from scipy.stats import binomtest, permutation_test
from sklearn.metrics import f1_score

from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.paired import holm, paired_p_value
from rumorray.metrics.summary import summarize


def answering(labels, answers):
    certain, nothing = np.eye(3)[answers], np.zeros(len(labels), int)
    rest = {field.name: nothing for field in fields(Outcomes)} | {"decided": nothing > 0}
    return Outcomes(
        **rest | {"labels": labels, "at_decision": certain, "final": certain, "at_source": certain}
    )


def noisy(labels, rng, wrong):
    return np.where(rng.random(len(labels)) < wrong, rng.integers(3, size=len(labels)), labels)


@pytest.mark.parametrize("seed", range(2))
def test_the_p_value_is_that_of_scipys_exact_permutation_test(seed):
    rng, labels = np.random.default_rng(seed), np.arange(8) % 3
    one, other = noisy(labels, rng, 0.1), noisy(labels, rng, 0.9)

    def gap(*answers):
        return abs(np.subtract(*(f1_score(labels, each, average="macro") for each in answers)))

    exact = permutation_test((one, other), gap, permutation_type="samples", alternative="greater")
    ours = paired_p_value(answering(labels, one), answering(labels, other), np.arange(8))
    assert ours == pytest.approx(exact.pvalue, abs=0.02)


def test_testing_the_same_cascades_again_is_no_new_evidence():
    rng, labels, once = np.random.default_rng(0), np.arange(90) % 3, np.arange(90)
    one, other = (answering(labels, noisy(labels, rng, wrong)) for wrong in (0.2, 0.35))
    again = np.tile(once, 5)
    assert paired_p_value(one.take(again), other.take(again), again) == paired_p_value(
        one, other, once
    )
    assert paired_p_value(one, one, once) == 1
    single, repeated = summarize(one), summarize(one.take(again), again)
    for name in ("accuracy", "macro_f1"):
        assert repeated["intervals"][name] == pytest.approx(single["intervals"][name])
    wilson = binomtest(round(90 * single["accuracy"]), 90).proportion_ci(method="wilson")
    assert single["intervals"]["accuracy"] == pytest.approx(list(wilson))


def test_holms_correction_matches_an_example_worked_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
