"""What a report plots."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from rumorray.metrics.definitions import accuracy, early_rate
from rumorray.metrics.outcomes import Outcomes
from rumorray.reports.drawing import Chart, Line
from rumorray.runs.predictions import Predictions

Points = tuple[np.ndarray, np.ndarray]

_MOST_POINTS = 300
_CALIBRATION_BINS, _LEAST_IN_A_BIN = 10, 20


def result_charts(models: Mapping[str, Predictions]) -> list[Chart]:
    """A line for each model. A chart that the data cannot give has none, and its note says why."""

    def lines(points: Callable[[Predictions], Points | None], marked: bool = False) -> list[Line]:
        return [
            Line(name, number, *found, mark=_own_rule(one) if marked else None)
            for number, (name, one) in enumerate(models.items())
            if (found := points(one))
        ]

    spread = any(one.outcomes.reposts.any() for one in models.values())
    by_reposts = lines(lambda one: one.curves.against_reposts(one.outcomes) if spread else None)
    by_hours = lines(lambda one: one.curves.against_hours(one.outcomes))
    by_rate = lines(lambda one: one.curves.against_early_rate(one.outcomes), marked=True)
    roc, recall = lines(lambda one: roc_points(one.outcomes)), lines(_precision_recall)
    lone, one_class = "No test cascade has reposts.", "It needs both rumors and benign cascades."
    return [
        Chart(
            "Accuracy against reposts read",
            "A shorter cascade counts with all that it has." if spread else lone,
            ("Reposts read", "Accuracy"),
            by_reposts,
            steps=True,
        ),
        Chart(
            "Accuracy against hours elapsed",
            "Of the cascades that have times."
            if by_hours
            else "No test cascade has timed reposts.",
            ("Hours since the source", "Accuracy"),
            by_hours,
            steps=True,
        ),
        Chart(
            "Accuracy against early rate",
            "Thresholds from 0.55 to 0.999. The ring is the run's own rule." if spread else lone,
            ("Share of reposts read (ER)", "Accuracy at the decision"),
            by_rate,
        ),
        Chart(
            "ROC",
            "All other classes against the benign one, at the decision." if roc else one_class,
            ("False positive rate", "True positive rate"),
            roc,
            square=True,
            diagonal=True,
        ),
        Chart(
            "Precision and recall",
            "At the test part's share of rumors." if recall else one_class,
            ("Recall", "Precision"),
            recall,
            square=True,
        ),
        Chart(
            "Calibration",
            "At the decision, in bins of equal size. Below the diagonal a model is too sure.",
            ("Probability of the top class", "Share that was right"),
            lines(_reliability),
            diagonal=True,
        ),
    ]


def training_charts(name: str, epochs: list[dict[str, Any]]) -> Iterator[Chart]:
    if not epochs:
        return
    numbers = np.arange(1, len(epochs) + 1)

    def lines(group: str) -> list[Line]:
        return [
            Line(objective, number, numbers, np.array([one[group][objective] for one in epochs]))
            for number, objective in enumerate(epochs[0][group])
        ]

    losses = lines("losses")
    validation = np.array([epoch["validation_loss"] for epoch in epochs])
    best = (float(validation.argmin() + 1), float(validation.min()))
    losses.append(Line("validation", len(losses), numbers, validation, best))
    if len(weights := lines("lambda")) > 1:
        yield Chart(f"λ of {name}", "Each objective's mean weight.", ("Epoch", "λ"), weights)
    yield Chart(
        f"Losses of {name}", "The ring is the epoch that was kept.", ("Epoch", "Loss"), losses
    )


def _own_rule(one: Predictions) -> tuple[float, float]:
    return early_rate(one.outcomes), float(accuracy(one.outcomes).mean())


def roc_points(outcomes: Outcomes) -> Points | None:
    scored = _scored(outcomes)
    return scored and _thinned(*roc_curve(*scored)[:2])


def _precision_recall(one: Predictions) -> Points | None:
    scored = _scored(one.outcomes)
    return scored and _thinned(*precision_recall_curve(*scored)[1::-1])


def _scored(outcomes: Outcomes) -> Points | None:
    rumor = outcomes.labels > 0
    return (rumor, -outcomes.at_decision[:, 0]) if 0 < rumor.sum() < len(rumor) else None


def _reliability(one: Predictions) -> Points:
    confidence, right = one.outcomes.at_decision.max(axis=1), accuracy(one.outcomes)
    count = np.clip(len(right) // _LEAST_IN_A_BIN, 1, _CALIBRATION_BINS)
    bins = np.array_split(np.argsort(confidence), count)
    means = np.array([(confidence[rows].mean(), right[rows].mean()) for rows in bins])
    return means[:, 0], means[:, 1]


def _thinned(x: np.ndarray, y: np.ndarray) -> Points:
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    return x[kept], y[kept]
