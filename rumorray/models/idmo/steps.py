"""How reposts are grouped into the GRU's steps."""

from dataclasses import dataclass

import numpy as np

from rumorray.ragged import Ints

_EARLY_ENDS = (2, 5)


@dataclass(frozen=True)
class Steps:
    """A step ends at every `size` reposts, and at 2 and 5, which are checkpoints too."""

    size: int

    def completed(self, reposts: Ints) -> Ints:
        """How many whole steps so many reposts make."""
        return np.searchsorted(self._early, reposts, side="right") - 1 + reposts // self.size

    def begun(self, reposts: Ints) -> Ints:
        """The same, counting a step that is not yet full."""
        completed = self.completed(reposts)
        return completed + (self.end(completed) < reposts)

    def end(self, steps: Ints) -> Ints:
        """How many reposts so many whole steps hold."""
        early = self._early
        later = (steps - len(early) + 1) * self.size
        return np.where(steps < len(early), early.take(steps, mode="clip"), later)

    def most_within(self, reposts: int) -> int:
        """The most points that a stretch of so many reposts can hold, both its ends included."""
        return reposts // self.size + len(self._early) + 1

    @property
    def _early(self) -> Ints:
        return np.array([0, *(end for end in _EARLY_ENDS if end < self.size)])
