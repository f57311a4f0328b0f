"""One trial: fit with some settings, and measure on validation. It never reads the test part."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import BaseModel

from rumorray.engine.monitor import Monitor
from rumorray.engine.trials import TrialBackend
from rumorray.metrics.curves import Curves
from rumorray.metrics.names import TITLES
from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.summary import summarize
from rumorray.models.backend import Pace
from rumorray.ragged import Floats
from rumorray.reports.charts import roc_points
from rumorray.workflows.plan import Plan
from rumorray.workflows.tuning.goal import is_lopsided
from rumorray.workflows.tuning.space import Point

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Proposal:
    name: str
    settings: dict[str, Any]  # over those that the user gave
    point: Point = field(default_factory=dict)  # if Optuna chose it
    pace: Pace = Pace()


class Trial(BaseModel):
    """What trials/NAME.json holds."""

    format_version: int = FORMAT_VERSION
    name: str
    settings: dict[str, Any]
    point: Point
    pruned: bool
    seconds: float  # added up over its workers
    epochs: list[dict[str, Any]]
    validation: dict[str, Any]
    roc: list[list[float]] | None


def run_trial(plan: Plan, given: Mapping[str, Any], proposal: Proposal) -> Trial:
    began, place = time.perf_counter(), plan.placement
    settings = plan.detector.settings_type.resolve(given, proposal.settings)
    settings.check(place.local, place.gpu)
    backend = TrialBackend(Monitor(), place.gpu, workers=place.workers, pace=proposal.pace)
    scorer = plan.varied(settings).fit(backend)
    outcomes, curves = scorer.outcomes_and_curves(plan.split.validation, backend)

    summary, epochs = summarize(outcomes), backend.monitor.epochs
    figures = {name: summary[name] for name in ("cascades", *TITLES, "intervals")}
    if outcomes.reposts.any():
        matched = matched_credit(outcomes, curves, settings.stop.early_rate)
        figures["matched_accuracy"] = float(matched.mean())
    roc = roc_points(outcomes)
    return Trial(
        name=proposal.name,
        settings=proposal.settings,
        point=proposal.point,
        pruned=any(epoch.pruned for epoch in epochs),
        seconds=round((time.perf_counter() - began) * place.workers, 1),
        epochs=[epoch.summary() for epoch in epochs],
        validation=figures,
        roc=np.round(roc, 4).tolist() if roc else None,
    )


def matched_credit(outcomes: Outcomes, curves: Curves, early_rate: float) -> Floats:
    """A value for each cascade, whose mean is the accuracy at this early rate.

    Where the classes are far from balanced, each class counts the same.
    """
    right, labels = curves.right_at(early_rate, outcomes), outcomes.labels
    if not is_lopsided(labels):
        return right
    counts = np.bincount(labels)
    return np.asarray(right * len(labels) / (np.count_nonzero(counts) * counts[labels]))
