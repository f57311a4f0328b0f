"""Thresholds that keep the user's error budget, with 95% confidence."""

from math import ceil, log

import numpy as np
from scipy.special import betaincinv, expit

from rumorray.corpus.corpus import Corpus
from rumorray.errors import UserError
from rumorray.models.contract import StopSettings
from rumorray.ragged import Bools, Floats, Ints

NEVER = float(np.nextafter(1, 2))  # a threshold that no probability meets

_RISK = 0.05
_CANDIDATES = expit(np.linspace(20, 0.01, 2000))  # from the strictest down


def claims_of(settings: StopSettings, validation: Corpus) -> Ints | None:
    """Near-duplicates fail together, so a budget counts them as one claim."""
    from rumorray.corpus.claims import wording_groups

    return wording_groups(validation) if settings.max_missed or settings.max_false_alarms else None


def require_enough(settings: StopSettings, labels: Ints, claims: Ints | None) -> None:
    """Refuse a budget that validation's cascades could not confirm even without one error."""
    claims = np.arange(len(labels)) if claims is None else claims
    for name, kind, count in (
        ("max_missed", "distinct rumors", len(np.unique(claims[labels > 0]))),
        ("max_false_alarms", "distinct benign posts", len(np.unique(claims[labels == 0]))),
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
    thresholds: Floats,
    benign: Floats,
    labels: Ints,
    settings: StopSettings,
    claims: Ints | None = None,
) -> Floats:
    """The thresholds, with the earliest that keeps its budget in place of each that has one.

    `benign` is that class's probability along each trace. A claim counts as an error if any of its
    traces ever passes the wrong threshold, even after a right decision.
    """
    from scipy.ndimage import maximum

    claims = np.arange(len(labels)) if claims is None else claims
    require_enough(settings, labels, claims)
    thresholds, risk = thresholds.copy(), _risk(settings)

    def worst(wrong: Floats, among: Bools) -> Floats:
        return np.asarray(
            maximum(wrong.max(axis=1)[among], claims[among], np.unique(claims[among]))
        )

    if settings.max_missed:
        thresholds[0] = _earliest(worst(benign, labels > 0), settings.max_missed, risk)
    if settings.max_false_alarms:
        thresholds[1:] = _earliest(worst(1 - benign, labels == 0), settings.max_false_alarms, risk)
    return thresholds


def describe_budget(settings: StopSettings, thresholds: list[float]) -> list[str]:
    """What each budget came to, for a person."""
    lines = []
    for budget, error, decision, threshold in (
        (settings.max_missed, "rumors taken for benign", "benign", thresholds[0]),
        (settings.max_false_alarms, "benign cascades taken for rumors", "rumor", thresholds[1]),
    ):
        if budget:
            kept = f"a {decision} decision needs a probability of {threshold:.4f}"
            outcome = kept if threshold < NEVER else f"no {decision} decision is ever made"
            lines.append(f"To keep {error} within {budget:.1%} with 95% confidence, {outcome}.")
    return lines


def _earliest(worst: Floats, budget: float, risk: float) -> float:
    """Errors only grow as the threshold falls, so testing in that order spends the risk once."""
    errors = len(worst) - np.searchsorted(np.sort(worst), _CANDIDATES)
    upper = betaincinv(errors + 1, len(worst) - errors, 1 - risk)  # Clopper and Pearson's bound
    passed = _CANDIDATES[upper <= budget]
    return float(passed[-1]) if len(passed) else NEVER


def _risk(settings: StopSettings) -> float:
    """Two budgets share the risk, so that both hold at once."""
    return _RISK / 2 if settings.max_missed and settings.max_false_alarms else _RISK
