"""What makes one trial better than another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rumorray.corpus.corpus import Corpus
from rumorray.errors import UserError
from rumorray.metrics.names import TITLES
from rumorray.models.contract import StopSettings
from rumorray.ragged import Bools, Floats, Ints
from rumorray.settings import Space

Figures = Mapping[str, Any]

_LESS_IS_BETTER = ("ece", "missed", "false_alarms", "early_rate", "stability", "median")
_CONSTRAINT = re.compile(r"\s*(\w+)\s*([<>])=\s*(\d+\.?\d*|\.\d+)\s*")
_SHORT_NAMES = {"er": "early_rate", "ms": "stability"}


@dataclass(frozen=True)
class Constraint:
    metric: str
    at_most: bool
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _CONSTRAINT.fullmatch(text)):
            raise UserError(f"Write a constraint as 'early_rate<=0.2', in quotes, not {text!r}.")
        metric, bound = _metric(found[1]), float(found[3])
        if bound > 1 and not metric.startswith(("stability", "median")):
            raise UserError(f"{metric} lies between 0 and 1. Write {bound:g}% as {bound / 100:g}.")
        return cls(metric, found[2] == "<", bound)

    def __str__(self) -> str:
        return f"{self.metric}{'<=' if self.at_most else '>='}{self.bound:g}"

    def excess(self, figures: Figures) -> float:
        """Above 0 if it is broken."""
        return float(figures[self.metric] - self.bound) * (1 if self.at_most else -1)


@dataclass(frozen=True)
class Goal:
    objectives: tuple[str, ...]
    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def parse(cls, objectives: Sequence[str], constraints: Sequence[str]) -> Self:
        named = dict.fromkeys(map(_metric, objectives or ["macro_f1"]))
        return cls(tuple(named), tuple(map(Constraint.parse, constraints)))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.objectives, *(one.metric for one in self.constraints)]))

    def check(self, validation: Corpus) -> None:
        if "early_rate" in self.metrics and not validation.repost_counts().any():
            raise UserError(f"{validation.name} has no reposts, so it has no early rate.")
        if is_lopsided(validation.labels) and any("accuracy" in one for one in self.objectives):
            raise UserError(
                "The classes are far from balanced, so accuracy would favour a model that "
                "ignores the rare one. Choose --objective macro_f1."
            )

    def stop_space(self, stop: StopSettings) -> Space:
        """The stop rule is searched too if the goal asks for earliness, which it mostly sets."""
        if "early_rate" not in self.metrics:
            return {}
        space: Space = {"stop.lowest": {"low": 0.55, "high": min(0.9, stop.highest)}}
        if stop.rule == "cost":
            return space | {"stop.cost": {"low": 0.02, "high": 2.0, "log": True}}
        bounds = [one.bound for one in self.constraints if one.metric == "early_rate"]
        # The rule holds each class to this, so the rate of all classes together is lower.
        most = float(np.clip(1.5 * min(bounds, default=1 / 3), 0.01, 1))
        return space | {"stop.early_rate": {"low": most / 5, "high": most}}

    def is_measured(self, figures: Figures) -> bool:
        return all(figures[name] is not None for name in self.metrics)

    def is_met(self, figures: Figures) -> bool:
        return all(one.excess(figures) <= 0 for one in self.constraints)

    def scores(self, figures: Figures) -> list[float]:
        """One for each objective. More is better."""
        return [
            figures[name] * (-1 if name.startswith(_LESS_IS_BETTER) else 1)
            for name in self.objectives
        ]


def is_lopsided(labels: Ints) -> bool:
    """Whether some class has under half of an even share."""
    counts = np.bincount(labels)
    return bool(counts.min() < counts.mean() / 2)


def on_front(scores: Floats) -> Bools:
    """The rows of [trials, objectives] that no other equals in all and beats in one."""
    gaps = scores[None] - scores[:, None]
    beaten: Bools = (gaps.min(axis=2) >= 0) & (gaps.max(axis=2) > 0)
    return np.asarray(beaten.sum(axis=1) == 0)


def best_compromise(scores: Floats) -> int:
    """The row of the front whose worst shortfall is least, as a share of the front's range.

    The first objective settles a tie, and then the earlier row.
    """
    rows = np.flatnonzero(on_front(scores))
    front = scores[rows]
    shortfalls = (front.max(axis=0) - front) / np.maximum(np.ptp(front, axis=0), 1e-12)
    return int(rows[np.lexsort((shortfalls[:, 0], shortfalls.max(axis=1)))[0]])


def _metric(name: str) -> str:
    name = _SHORT_NAMES.get(name.lower(), name.lower().replace("-", "_"))
    if name not in TITLES:
        raise UserError(f"There is no metric {name!r}. The metrics are {', '.join(TITLES)}.")
    return name
