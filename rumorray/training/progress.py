"""What the training loop tells of itself as it goes."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any


@dataclass(frozen=True)
class Position:
    """How far an epoch has come."""

    epoch: int
    epochs: int
    done: float  # from 0 to 1


@dataclass(frozen=True)
class Epoch:
    """A finished epoch. `losses` and `weights` hold each objective's value at every step."""

    number: int
    seconds: float
    validation_loss: float
    losses: dict[str, list[float]]
    weights: dict[str, list[float]]
    pruned: bool = False  # whether training ends here only because it fell behind a sweep's pace

    @property
    def steps(self) -> int:
        return len(next(iter(self.losses.values())))

    def summary(self) -> dict[str, Any]:
        return {
            "seconds": round(self.seconds, 2),
            "validation_loss": self.validation_loss,
            "losses": {name: fmean(values) for name, values in self.losses.items()},
            "lambda": {name: fmean(values) for name, values in self.weights.items()},
        }


@dataclass(frozen=True)
class Start:
    """Training begins, or goes on from a checkpoint."""

    workers: int
    earlier: list[Epoch]


Event = Start | Position | Epoch
