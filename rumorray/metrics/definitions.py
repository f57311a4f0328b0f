"""Each metric, as a function of outcomes. Unless named otherwise, it is taken at the decision."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from rumorray.metrics.outcomes import Outcomes
from rumorray.ragged import Bools, Floats, Ints

_ECE_BINS = 15


class UndefinedError(Exception):
    """The outcomes give this metric no value. The message says why."""


def accuracy(outcomes: Outcomes) -> Bools:
    return _right(outcomes.at_decision, outcomes.labels)


def accuracy_final(outcomes: Outcomes) -> Bools:
    return _right(outcomes.final, outcomes.labels)


def accuracy_source(outcomes: Outcomes) -> Bools:
    return _right(outcomes.at_source, outcomes.labels)


def precision(outcomes: Outcomes) -> Bools:
    return _some(outcomes.labels[_flagged(outcomes)] > 0, "no cascade was taken for a rumor")


def recall(outcomes: Outcomes) -> Bools:
    return _some(_flagged(outcomes)[outcomes.labels > 0], "no cascade is a rumor")


def f1(outcomes: Outcomes) -> float:
    return _f1(_flagged(outcomes), outcomes.labels > 0)


def macro_f1(outcomes: Outcomes) -> float:
    """Over the classes that occur, as a label or as an answer."""
    answers = outcomes.at_decision.argmax(axis=1)
    classes = np.union1d(answers, outcomes.labels)
    return float(np.mean([_f1(answers == one, outcomes.labels == one) for one in classes]))


def auc(outcomes: Outcomes) -> float:
    """The Mann-Whitney form, which is cheap enough to resample."""
    rumor = outcomes.labels > 0
    if rumor.all() or not rumor.any():
        raise UndefinedError("it needs both rumors and benign cascades")
    ranks = rankdata(-outcomes.at_decision[:, 0])
    return float((ranks[rumor].mean() - (rumor.sum() + 1) / 2) / (~rumor).sum())


def ece(outcomes: Outcomes) -> float:
    return _calibration_error(outcomes.at_decision, outcomes.labels)


def ece_source(outcomes: Outcomes) -> float:
    return _calibration_error(outcomes.at_source, outcomes.labels)


def ece_final(outcomes: Outcomes) -> float:
    return _calibration_error(outcomes.final, outcomes.labels)


def missed(outcomes: Outcomes) -> Bools:
    """Of the rumors, those decided to be benign."""
    return _some(
        (outcomes.decided & ~_flagged(outcomes))[outcomes.labels > 0], "no cascade is a rumor"
    )


def false_alarms(outcomes: Outcomes) -> Bools:
    """Of the benign cascades, those decided to be rumors."""
    return _some(_alerted(outcomes)[outcomes.labels == 0], "no cascade is benign")


def caught(outcomes: Outcomes) -> Bools:
    """Of the rumors, those decided to be rumors."""
    return _some(_alerted(outcomes)[outcomes.labels > 0], "no cascade is a rumor")


def early_rate(outcomes: Outcomes) -> float:
    spread = _some(outcomes.reposts > 0, "no cascade has reposts", np.any)
    return float(np.mean(outcomes.read[spread] / outcomes.reposts[spread]))


def stability(outcomes: Outcomes) -> float:
    return float(_some(outcomes.swing[outcomes.decided], "no cascade was decided").mean())


def decided(outcomes: Outcomes) -> Bools:
    return outcomes.decided


def decided_at_source(outcomes: Outcomes) -> Bools:
    return outcomes.decided & (outcomes.read < 1)


def median_reposts_to_rumor(outcomes: Outcomes) -> float:
    return _median_to_rumor(outcomes, outcomes.read.astype(float), "no rumor decision was made")


def median_minutes_to_rumor(outcomes: Outcomes) -> float:
    return _median_to_rumor(outcomes, outcomes.minutes, "no rumor decision has a time")


# A share gives its hits and misses, from which an exact interval follows; the rest give a value.
METRICS: tuple[Callable[[Outcomes], Bools | float], ...] = (
    accuracy,
    accuracy_source,
    accuracy_final,
    precision,
    recall,
    f1,
    macro_f1,
    auc,
    ece,
    ece_source,
    ece_final,
    caught,
    missed,
    false_alarms,
    early_rate,
    stability,
    decided,
    decided_at_source,
    median_reposts_to_rumor,
    median_minutes_to_rumor,
)


def _right(probabilities: Floats, labels: Ints | int) -> Bools:
    hits: Bools = probabilities.argmax(axis=1) == labels
    return hits


def _flagged(outcomes: Outcomes) -> Bools:
    return ~_right(outcomes.at_decision, 0)


def _alerted(outcomes: Outcomes) -> Bools:
    return outcomes.decided & _flagged(outcomes)


def _calibration_error(probabilities: Floats, labels: Ints) -> float:
    """Expected calibration error of the top label."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * _ECE_BINS, _ECE_BINS - 1).astype(int)
    return float(
        np.abs(np.bincount(bins, _right(probabilities, labels) - confidence)).sum() / len(bins)
    )


def _f1(answered: Bools, true: Bools) -> float:
    if not (answered.any() or true.any()):
        raise UndefinedError("no cascade is a rumor, or was taken for one")
    return float(2 * (answered & true).sum() / (answered.sum() + true.sum()))


def _median_to_rumor(outcomes: Outcomes, values: Floats, reason: str) -> float:
    counted = _alerted(outcomes) & ~np.isnan(values)
    return float(np.median(_some(values[counted], reason)))


def _some(
    values: np.ndarray, reason: str, enough: Callable[[np.ndarray], object] = len
) -> np.ndarray:
    if not enough(values):
        raise UndefinedError(reason)
    return values
