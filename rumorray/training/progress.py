"""What the training loop tells of itself as it goes."""

from dataclasses import dataclass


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

    @property
    def steps(self) -> int:
        return len(next(iter(self.losses.values())))


Event = Position | Epoch
