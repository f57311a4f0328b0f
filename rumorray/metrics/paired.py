"""Whether two models differ by more than chance on the same cascades."""

import numpy as np
from scipy.special import stdtrit

from rumorray.metrics.outcomes import Outcomes
from rumorray.ragged import Floats, Ints

_SWAPS, _SWAPS_AT_ONCE = 10_000, 100


def paired_p_value(one: Outcomes, other: Outcomes, groups: Ints) -> float:
    """A two-sided randomisation test of macro-F1.

    If the models are equally good, their answers may be swapped. They are swapped for a whole
    group at once, since a claim's near-duplicates and a cascade's seeds are not independent.
    """
    first, second = _tallies(one, groups), _tallies(other, groups)
    totals, shifts = (first.sum(axis=0), second.sum(axis=0)), second - first
    shifts = shifts[shifts.any(axis=1)]

    def gap(moved: Floats) -> Floats:
        return np.asarray(np.abs(_macro_f1(totals[0] + moved) - _macro_f1(totals[1] - moved)))

    observed, rng, extreme = gap(np.zeros_like(totals[0])), np.random.default_rng(0), 0
    for _ in range(_SWAPS // _SWAPS_AT_ONCE):
        swapped = rng.integers(2, size=(_SWAPS_AT_ONCE, len(shifts)))
        extreme += int((gap(swapped @ shifts) >= observed - 1e-12).sum())
    return (extreme + 1) / (_SWAPS + 1)


def mean_interval(values: Floats, groups: Ints) -> list[float]:
    """The 95% interval of a mean, where the values of one group are not independent."""
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    error = np.sqrt(residuals @ residuals * len(residuals) / max(len(residuals) - 1, 1))
    reach = stdtrit(max(len(residuals) - 1, 1), 0.975) * error / len(values)
    return [float(values.mean() - reach), float(values.mean() + reach)]


def holm(p_values: list[float]) -> list[float]:
    """P-values that allow for there being several tests."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return [float(p) for p in np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]]


def _tallies(outcomes: Outcomes, groups: Ints) -> Floats:
    """For each group, the numerator and then the denominator of each class's F1."""
    classes = np.eye(outcomes.at_decision.shape[1])
    answered, true = classes[outcomes.at_decision.argmax(axis=1)], classes[outcomes.labels]
    tallies = np.zeros((groups.max() + 1, 2 * len(classes)))
    np.add.at(tallies, groups, np.hstack([2 * answered * true, answered + true]))
    return tallies


def _macro_f1(tallies: Floats) -> Floats:
    hits, chances = np.split(tallies, 2, axis=-1)
    return np.asarray((hits / np.maximum(chances, 1)).mean(axis=-1, where=chances > 0))
