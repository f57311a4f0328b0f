import numpy as np
import pytest
from sklearn import metrics

from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.summary import summarize


def outcomes(labels, probabilities, **given):
    count, probabilities = len(labels), np.array(probabilities)
    defaults = {
        "reposts": np.zeros(count, int),
        "decided": np.zeros(count, bool),
        "read": np.zeros(count, int),
        "final": probabilities,
        "minutes": np.full(count, np.nan),
        "swing": np.full(count, np.nan),
    }
    fields = defaults | {name: np.array(values) for name, values in given.items()}
    return Outcomes(
        labels=np.array(labels), at_decision=probabilities, at_source=probabilities, **fields
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    labels = rng.integers(classes, size=200)
    probabilities = rng.dirichlet(np.ones(classes), 200).round(1)  # with ties
    answers = probabilities.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(labels, answers),
        "precision": metrics.precision_score(labels > 0, answers > 0),
        "recall": metrics.recall_score(labels > 0, answers > 0),
        "f1": metrics.f1_score(labels > 0, answers > 0),
        "macro_f1": metrics.f1_score(labels, answers, average="macro"),
        "auc": metrics.roc_auc_score(labels > 0, 1 - probabilities[:, 0]),
    }
    figures = summarize(outcomes(labels, probabilities))
    for name, value in expected.items():
        low, high = figures["intervals"][name]
        assert figures[name] == pytest.approx(value)
        assert value - 0.15 < low < value < high < value + 0.15


def test_an_example_worked_by_hand():
    figures = summarize(
        outcomes(
            [1, 1, 0, 0],
            [[0.1, 0.9], [0.1, 0.9], [0.3, 0.7], [0.9, 0.1]],
            final=[[0.1, 0.9], [0.6, 0.4], [0.3, 0.7], [0.9, 0.1]],
            reposts=[100, 20, 7, 0],
            decided=[True, True, False, True],
            read=[10, 0, 7, 0],
            minutes=[30, 0, np.nan, 0],
            swing=[0.3, 0.6, np.nan, 0],
        )
    )
    assert (figures["accuracy"], figures["accuracy_final"]) == (0.75, 0.5)
    assert figures["early_rate"] == pytest.approx((0.1 + 0 + 1) / 3)
    assert figures["stability"] == pytest.approx(0.3)
    assert figures["ece"] == pytest.approx(3 / 4 * 0.1 + 1 / 4 * 0.7)
    assert (figures["decided"], figures["decided_at_source"]) == (0.75, 0.5)
    assert (figures["median_reposts_to_rumor"], figures["median_minutes_to_rumor"]) == (5, 15)


def test_an_undefined_figure_is_null_with_its_reason():
    figures = summarize(outcomes([0, 0], [[0.8, 0.2]] * 2))
    for name in ("precision", "recall", "f1", "auc", "early_rate", "stability"):
        assert figures[name] is None
        assert figures["undefined"][name]
    assert figures["intervals"]["accuracy"][0] < 0.5  # two right answers prove little


def test_alerts_in_a_stream_match_an_example_worked_by_hand():
    rumor, benign = [0.1, 0.9], [0.9, 0.1]
    labels, answers = [1] * 10 + [0] * 20, [rumor] * 8 + [benign] * 2 + [rumor] + [benign] * 19
    figures = summarize(outcomes(labels, answers, decided=np.ones(30, bool)))
    assert [figures[name] for name in ("caught", "missed", "false_alarms")] == [0.8, 0.2, 0.05]
    rare, common = figures["rare"]
    assert (rare["precision"], rare["alerts_per_1000"]) == pytest.approx((8 / 57.5, 57.5))
    assert (common["precision"], common["alerts_per_1000"]) == pytest.approx((80 / 125, 125))


def test_no_false_alarm_in_a_small_test_promises_no_perfect_precision():
    figures = summarize(
        outcomes([1, 0] * 20, [[0.1, 0.9], [0.9, 0.1]] * 20, decided=np.ones(40, bool))
    )
    assert figures["rare"][0]["intervals"]["precision"][0] < 0.1
