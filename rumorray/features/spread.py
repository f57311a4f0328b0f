"""A cascade's timing and shape, kept up to date repost by repost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rumorray.ragged import Floats, Ints

# Only so many reposts are remembered as parents, so that a state's size has a bound.
_REMEMBERED = 5000


@dataclass(frozen=True)
class Spread:
    """What is known after some reposts. Nothing in it changes."""

    began: float  # the source's time in milliseconds, or NaN
    reposts: int = 0
    age: float = np.nan  # log minutes to the latest timed repost
    # Sums over reposts of: being timed, log minutes, log depth, and answering another repost.
    sums: Floats = field(default_factory=lambda: np.zeros(4))
    depths: Mapping[str, int] = field(default_factory=dict)

    def advance(
        self, times: Floats, ids: Sequence[str | None], parents: Sequence[str | None], cuts: Ints
    ) -> tuple[Floats, "Spread"]:
        """Features [cuts, 5] after so many of these reposts, and the state after them all.

        They are the age, the mean delay, the pace, the mean depth and the share that is nested.
        """
        depth, depths = self._depths(ids, parents)
        delay = np.log1p(np.maximum(times - self.began, 0) / 60_000)
        timed = ~np.isnan(delay)
        each = np.stack([timed, np.where(timed, delay, 0), np.log1p(depth), depth > 0], axis=1)
        sums = np.vstack([self.sums, each]).cumsum(axis=0)
        ages = np.fmax.accumulate(np.append(self.age, delay))

        counted, delays, deep, nested = sums[cuts].T
        with np.errstate(invalid="ignore"):  # 0 / 0: there is nothing to go by yet
            timing = [ages[cuts], delays / counted, np.log1p(counted) - ages[cuts]]
            shape = [deep / (self.reposts + cuts), nested / (self.reposts + cuts)]
        after = Spread(self.began, self.reposts + len(times), ages[-1], sums[-1], depths)
        return np.stack(timing + shape, axis=1), after

    def _depths(
        self, ids: Sequence[str | None], parents: Sequence[str | None]
    ) -> tuple[Ints, Mapping[str, int]]:
        """How many reposts lie between each and the source. A parent yet to come is the source."""
        room = _REMEMBERED - self.reposts
        added: dict[str, int] = {}
        found = []
        for place, (name, parent) in enumerate(zip(ids, parents, strict=True)):
            found.append(1 + added.get(parent, self.depths.get(parent, -1)) if parent else 0)
            if name and place < room:
                added[name] = found[-1]
        return np.array(found, np.int64), {**self.depths, **added} if added else self.depths
