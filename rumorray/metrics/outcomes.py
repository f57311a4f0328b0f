"""What a detector made of each labelled cascade: all that the metrics need."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from rumorray.ragged import Bools, Floats, Ints


class ByCascade:
    """A dataclass of arrays that have one row for each cascade."""

    @classmethod
    def pool(cls, parts: Iterable[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def take(self, rows: Ints) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class Outcomes(ByCascade):
    """Class 0 is the benign one."""

    labels: Ints
    reposts: Ints
    decided: Bools
    read: Ints  # reposts read at the decision; all of them without one
    at_decision: Floats  # [cascades, classes]; the final probabilities without a decision
    final: Floats  # [cascades, classes]
    at_source: Floats  # [cascades, classes]
    minutes: Floats  # from the source to the decision; NaN without one, or without times
    swing: Floats  # Σ |p − mean p| after the decision; NaN without one
