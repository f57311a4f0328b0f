"""How accuracy moves with the reposts read, the hours elapsed and the threshold."""

from dataclasses import dataclass

import numpy as np

from rumorray.metrics.outcomes import ByCascade, Outcomes
from rumorray.ragged import Floats, Ints

REPOSTS = np.array([0, 2, 5, 10, 20, 30, 50, 100, 195, 378, 737])  # all are checkpoints
HOURS = np.array([0, 0.25, 0.5, 1, 2, 4, 6, 12, 24, 48, 96])
THRESHOLDS = np.array(
    [0.55, 0.65, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999]
)
UNTIMED = -1


@dataclass(frozen=True)
class Curves(ByCascade):
    """The class that a detector would answer, at each point of the three grids."""

    by_reposts: Ints
    by_hours: Ints  # UNTIMED where the source has no time, or has reposts and none is timed
    by_threshold: Ints  # if that were every class's threshold
    read_by_threshold: Ints

    def against_reposts(self, outcomes: Outcomes) -> tuple[Floats, Floats]:
        """Over all cascades: one that is shorter counts with what it has."""
        return REPOSTS.astype(float), _accuracy(self.by_reposts, outcomes.labels)

    def against_hours(self, outcomes: Outcomes) -> tuple[Floats, Floats] | None:
        timed = self.by_hours[:, 0] != UNTIMED
        if not outcomes.reposts[timed].any():
            return None
        return HOURS, _accuracy(self.by_hours[timed], outcomes.labels[timed])

    def against_early_rate(self, outcomes: Outcomes) -> tuple[Floats, Floats] | None:
        spread = outcomes.reposts > 0
        if not spread.any():
            return None
        shares = self.read_by_threshold[spread] / outcomes.reposts[spread, None]
        return shares.mean(axis=0), _accuracy(self.by_threshold, outcomes.labels)

    def right_at(self, early_rate: float, outcomes: Outcomes) -> Floats:
        """Each cascade's chance of a right answer, under the thresholds that give this ER.

        Those are a mix of two neighbours on the grid, where ER 0 is deciding at the source. If
        even the strictest reads less, it is that one. No label has a say in the mix.
        """
        found = self.against_early_rate(outcomes)
        assert found is not None
        rates = np.append(0, found[0])
        answers = np.column_stack([outcomes.at_source.argmax(axis=1), self.by_threshold])
        mix = [np.interp(early_rate, rates, one) for one in np.eye(len(rates))]
        return np.asarray((answers == outcomes.labels[:, None]) @ mix)


def _accuracy(answers: Ints, labels: Ints) -> Floats:
    return np.asarray((answers == labels[:, None]).mean(axis=0))
