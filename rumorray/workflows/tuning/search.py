"""Choosing the next trial with Optuna, and how well it must do to be let go on."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution

from rumorray.models.backend import Pace
from rumorray.storage.digests import digest
from rumorray.workflows.tuning.goal import Goal
from rumorray.workflows.tuning.space import Point
from rumorray.workflows.tuning.sweep import Sweep
from rumorray.workflows.tuning.trial import Proposal, Trial

_RANDOM_TRIALS = 6  # before the sampler models the results
_DRAWS = 200  # without new settings, after which a space counts as exhausted
_GRACE_EPOCHS, _FEWEST_RIVALS = 3, 4


@dataclass(frozen=True)
class Search:
    """Optuna's TPE. Its study is rebuilt from the sweep's trials, so a stop loses nothing."""

    sweep: Sweep
    distributions: Mapping[str, BaseDistribution]
    settings_at: Callable[[Point], dict[str, Any]]
    goal: Goal
    prune: bool = False

    def propose(self, name: str) -> Proposal | None:
        """Settings that no trial of this search has had, or None if there are none."""
        trials = [trial for trial in self.sweep.trials.values() if trial.point]
        begun: list[Trial | Proposal] = [*trials, *self.sweep.begun]
        tried = [one.settings for one in begun]
        seed = int(digest(name, str(self.sweep.plan.detector.seed))[:8], 16)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings(action="ignore"):
            study = self._study(trials, seed)
            for draw in range(_DRAWS):
                if draw == 1:  # TPE would keep on asking for its favourite
                    study.sampler = optuna.samplers.RandomSampler(seed)
                point = study.ask(dict(self.distributions)).params
                if (settings := self.settings_at(point)) not in tried:
                    pace = median_pace(self.sweep.trials.values()) if self.prune else Pace()
                    return Proposal(name, settings, point, pace)
        return None

    def _study(self, trials: Sequence[Trial], seed: int) -> optuna.Study:
        goal = self.goal
        study = optuna.create_study(
            directions=["maximize"] * len(goal.objectives),
            sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed),
        )
        study.add_trials(
            optuna.trial.create_trial(
                params=trial.point,
                distributions=dict(self.distributions),
                values=goal.scores(trial.validation),
                constraints={str(one): one.excess(trial.validation) for one in goal.constraints},
            )
            for trial in trials
            if goal.is_measured(trial.validation)
        )
        return study


def median_pace(trials: Iterable[Trial]) -> Pace:
    """The median of the trials' best validation loss by each epoch, once there are enough."""
    losses = [[epoch["validation_loss"] for epoch in one.epochs] for one in trials if one.epochs]
    if len(losses) < _FEWEST_RIVALS:
        return Pace()
    epochs = range(_GRACE_EPOCHS, max(map(len, losses)) + 1)
    medians = [float(np.median([min(one[:epoch]) for one in losses])) for epoch in epochs]
    return Pace((*[np.inf] * (_GRACE_EPOCHS - 1), *medians))
