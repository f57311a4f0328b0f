"""`tune MODEL`: search a model's settings on validation, and train the best as a run."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rumorray.errors import UserError
from rumorray.models.contract import DetectorSettings
from rumorray.runs.folder import WINNER, load
from rumorray.workflows.train import write_run
from rumorray.workflows.tuning.goal import Goal, best_compromise, on_front
from rumorray.workflows.tuning.search import Search
from rumorray.workflows.tuning.space import SearchSpace
from rumorray.workflows.tuning.sweep import Entry, Sweep
from rumorray.workflows.tuning.trial import Proposal, Trial


def choose_space(
    own: Mapping[str, Any] | None, settings: DetectorSettings, given: Mapping[str, Any], goal: Goal
) -> SearchSpace:
    """The user's own, or else the model's without what the user has set."""
    if own is None:
        usual = settings.space() | goal.stop_space(settings.stop)
        own = {name: values for name, values in usual.items() if name not in given}
    if not own:
        raise UserError("There is nothing to search. Name settings in --space FILE.yaml.")
    return SearchSpace.checked(own, type(settings), given)


def study_model(
    sweep: Sweep, space: SearchSpace, goal: Goal, trials: int, prune: bool
) -> dict[str, Any]:
    """The first trial changes nothing, so that a winner has at least matched the defaults."""
    goal.check(sweep.plan.split.validation)
    design = {
        "space": space.plain(),
        "objectives": list(goal.objectives),
        "constraints": list(map(str, goal.constraints)),
    }
    with sweep.opened(design):
        search = Search(sweep, space.distributions(), space.settings_at, goal, prune)
        searched: list[Entry] = [(f"{number:03}", search.propose) for number in range(1, trials)]
        sweep.run([Proposal("000", {}), *searched])

        eligible = [
            trial
            for _, trial in sorted(sweep.trials.items())
            if not trial.pruned and goal.is_measured(trial.validation)
            if goal.is_met(trial.validation)
        ]
        found: dict[str, Any] = design | {"front": [], "winner": None}
        if eligible:
            scores = np.array([goal.scores(trial.validation) for trial in eligible])
            found["front"] = [eligible[row].name for row in np.flatnonzero(on_front(scores))]
            found["winner"] = _train(sweep, eligible[best_compromise(scores)])
        results = sweep.report(found)
    if not eligible:
        raise UserError(
            f"No trial has {' and '.join(design['constraints'] or goal.objectives)}, so there is "
            f"no winner. See {sweep.folder / 'report.html'}. Add --trials, or ease the goal in a "
            "new --out."
        )
    return results


def _train(sweep: Sweep, trial: Trial) -> dict[str, Any]:
    plan = sweep.plan.varied(sweep.settings_of(trial.settings))

    def write(folder: Path) -> None:
        sweep.backend.announce(f"Training the winner, trial {trial.name}")
        sweep.monitor.logs = folder / "tensorboard"
        write_run(plan, sweep.findings, sweep.backend, sweep.monitor, folder, time.perf_counter())

    sweep.crown(plan.detector.settings, write)
    test = load(sweep.folder / WINNER).metrics["test"]
    return {"trial": trial.name, "settings": trial.settings, "test": test}
