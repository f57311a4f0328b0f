"""The stop rule: when a trace is confident enough to decide, and what to do with a cascade now."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, logit

from rumorray.models.contract import StopSettings
from rumorray.ragged import Bools, Floats, Ints
from rumorray.scoring.budget import within_budget
from rumorray.scoring.trace import Traces

Triage = Literal["warn", "track", "uncertain"]

UNDECIDED = -1
_CANDIDATES = 200
# A threshold's log odds are at least this many times those of its class's share.
_BEYOND_SHARE = 1.5


class StopRule(BaseModel):
    """A threshold for each class's probability. All are above one half, so at most one is met."""

    thresholds: list[float]

    @classmethod
    def fit(
        cls,
        traces: Traces,
        probabilities: Floats,
        labels: Ints,
        settings: StopSettings,
        calibrated: bool = True,
        claims: Ints | None = None,
    ) -> Self:
        """From validation: by the error budget if there is one, and otherwise by the rule."""
        counts = np.bincount(labels, minlength=probabilities.shape[2])
        shares = (counts + 0.5) / (counts.sum() + 0.5 * len(counts))
        # Where a class is 99 in 100, a probability of .99 is no evidence at all.
        thresholds = np.maximum(settings.lowest, expit(_BEYOND_SHARE * logit(shares)))
        if calibrated:
            rule = _cheapest if settings.rule == "cost" else _early_enough
            thresholds = np.maximum(thresholds, rule(traces, probabilities, labels, settings))
        thresholds = within_budget(thresholds, probabilities[..., 0], labels, settings, claims)
        return cls(thresholds=thresholds.tolist())

    def decide(self, traces: Traces, probabilities: Floats) -> Ints:
        """Each cascade's first confident checkpoint, as a column of its trace, or UNDECIDED."""
        confident = self.is_confident(probabilities) & traces.decidable
        return np.where(confident.any(axis=1), confident.argmax(axis=1), UNDECIDED)

    def is_confident(self, probabilities: Floats) -> Bools:
        return np.asarray((probabilities >= self.thresholds).any(axis=-1))

    def triage(self, probabilities: Floats, known: bool) -> Triage:
        """What to do with a cascade whose class probabilities are these."""
        if known and probabilities[0] >= self.thresholds[0]:
            return "track"
        if known and probabilities[1:].sum() >= min(self.thresholds[1:]):
            return "warn"
        return "uncertain"


def _candidates(settings: StopSettings) -> Floats:
    spaced = expit(np.linspace(logit(settings.lowest), logit(settings.highest), _CANDIDATES))
    return np.asarray(spaced.clip(settings.lowest, settings.highest))


def _stopping(traces: Traces, confidence: Floats) -> Callable[[float], tuple[Ints, Floats]]:
    """For any threshold: where each trace first passes it, and the share that is read by then."""
    best_so_far = np.maximum.accumulate(confidence * traces.decidable, axis=1)
    share_read = traces.read / np.maximum(traces.reposts, 1)[:, None]
    rows = np.arange(len(confidence))

    def stops(threshold: float) -> tuple[Ints, Floats]:
        passed = best_so_far >= threshold
        point = np.where(passed[:, -1], passed.argmax(axis=1), UNDECIDED)
        return point, np.where(passed[:, -1], share_read[rows, point], 1)

    return stops


def _cheapest(traces: Traces, probabilities: Floats, _: Ints, settings: StopSettings) -> Floats:
    """The one threshold at which expected errors and the cost of waiting add up to least.

    So it waits where later reposts would tell more, and not where they would not. The errors are
    those that the calibrated probabilities expect, which are far less noisy than a count of them.
    """
    confidence, rows = probabilities.max(axis=2), np.arange(len(probabilities))
    stops = _stopping(traces, confidence)

    def cost(candidate: float) -> float:
        point, lateness = stops(candidate)
        return float(np.mean(1 - confidence[rows, point] + settings.cost * lateness))

    return np.full(probabilities.shape[2], min(_candidates(settings), key=cost))


def _early_enough(
    traces: Traces, probabilities: Floats, labels: Ints, settings: StopSettings
) -> Floats:
    """For each class, the strictest threshold at which its cascades are told early enough.

    Stricter thresholds make fewer mistakes, and a few hundred cascades measure earliness far more
    surely than they measure a rate of mistakes. A lone post is early if it is decided at all.
    """
    stops = _stopping(traces, probabilities[np.arange(len(labels)), :, labels])
    thresholds = np.full(probabilities.shape[2], settings.lowest)
    for candidate in _candidates(settings)[1:]:
        _, lateness = stops(candidate)
        early_rates = np.bincount(labels, lateness) / np.bincount(labels)
        thresholds[early_rates <= settings.early_rate] = candidate
    return thresholds
