"""Thresholds that keep the user's error budget, with 95% confidence."""

from math import ceil, log

import numpy as np
from scipy.special import betaincinv, expit

from rumorray.errors import UserError
from rumorray.models.contract import StopSettings
from rumorray.ragged import Floats, Ints

NEVER = float(np.nextafter(1, 2))  # a threshold that no probability meets

_RISK = 0.05
_CANDIDATES = expit(np.linspace(20, 0.01, 2000))  # from the strictest down


def require_enough(settings: StopSettings, labels: Ints) -> None:
    """Refuse a budget that validation's cascades could not confirm even without one error."""
    for name, kind, count in (
        ("max_missed", "rumors", (labels > 0).sum()),
        ("max_false_alarms", "benign cascades", (labels == 0).sum()),
    ):
        if budget := getattr(settings, name):
            needed = ceil(log(_risk(settings)) / log(1 - budget))
            if count < needed:
                raise UserError(
                    f"The data is too small for stop.{name}={budget:g}: that needs {needed:,} "
                    f"{kind} in validation, which is about a tenth of the data, and it has "
                    f"{count:,}. Label more, or raise the budget."
                )


def within_budget(
    thresholds: Floats, benign: Floats, labels: Ints, settings: StopSettings
) -> Floats:
    """The thresholds, with the earliest that keeps its budget in place of each that has one.

    `benign` is that class's probability along each trace. An error is counted wherever a trace ever
    passes the wrong threshold, even after a right decision, so the budget holds for `triage` too.
    """
    require_enough(settings, labels)
    thresholds, risk = thresholds.copy(), _risk(settings)
    if settings.max_missed:
        thresholds[0] = _earliest(benign[labels > 0].max(axis=1), settings.max_missed, risk)
    if settings.max_false_alarms:
        alarming = 1 - benign[labels == 0].min(axis=1)
        thresholds[1:] = _earliest(alarming, settings.max_false_alarms, risk)
    return thresholds


def _earliest(worst: Floats, budget: float, risk: float) -> float:
    """Errors only grow as the threshold falls, so testing in that order spends the risk once."""
    errors = len(worst) - np.searchsorted(np.sort(worst), _CANDIDATES)
    upper = betaincinv(errors + 1, len(worst) - errors, 1 - risk)  # Clopper and Pearson's bound
    passed = _CANDIDATES[upper <= budget]
    return float(passed[-1]) if len(passed) else NEVER


def _risk(settings: StopSettings) -> float:
    """Two budgets share the risk, so that both hold at once."""
    return _RISK / 2 if settings.max_missed and settings.max_false_alarms else _RISK
