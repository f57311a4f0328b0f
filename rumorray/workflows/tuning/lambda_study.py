"""`tune lambda`: whether solving for λ does as well as enumerating it, and at what cost."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import sqrt
from statistics import fmean
from typing import Any

import numpy as np
from optuna.distributions import FloatDistribution

from rumorray.errors import UserError
from rumorray.metrics.paired import mean_interval
from rumorray.runs.predictions import Predictions
from rumorray.storage.places import fetched
from rumorray.workflows.compare import Cell, complete
from rumorray.workflows.standings import dependent_groups
from rumorray.workflows.tuning.goal import Goal, is_lopsided, on_front
from rumorray.workflows.tuning.search import Search
from rumorray.workflows.tuning.space import Point
from rumorray.workflows.tuning.sweep import Entry, Sweep
from rumorray.workflows.tuning.trial import Proposal, Trial, matched_credit
from rumorray.workflows.variants import Variant

_CONTROLS = ("equal", "focal", "unbounded", "mean")
_ARMS = ("solver", "grid", "optuna", *_CONTROLS)
_OTHER_BOUNDS = ([0.3, 0.1, 0.1], [0.5, 0.05, 0.1])  # tried beside the model's own
_SEEDS = 3
_MATCHED = "matched_accuracy"


def simplex_grid(step: float) -> list[list[float]]:
    """Every three weights that are multiples of the step, above 0, and add up to 1."""
    parts = round(1 / step) if 0.02 <= step <= 0.34 else 0
    if not parts or abs(parts * step - 1) > 0.011:
        raise UserError("--step must divide 1 into 3 to 50 parts, as 0.25, 0.1 and 0.05 do.")
    return [
        [round(count / parts, 4) for count in (first, second, parts - first - second)]
        for first in range(1, parts - 1)
        for second in range(1, parts - first)
    ]


def study_lambda(sweep: Sweep, grid: list[list[float]], searches: int) -> dict[str, Any]:
    plan = sweep.plan
    Goal(("early_rate",)).check(plan.split.validation)
    square = dict.fromkeys(("u", "v"), FloatDistribution(0, 1))
    search = Search(sweep, square, _on_simplex, Goal((_MATCHED,)))
    searched: list[Entry] = [(f"optuna-{at:03}", search.propose) for at in range(searches)]
    with sweep.opened({"grid": len(grid)}):
        sweep.run([*_fixed_in_advance(sweep, grid), *searched])
        if lost := [name for name in sweep.failures if name.startswith(("solver", "grid"))]:
            raise UserError(
                f"A verdict needs the whole grid and the solver, and {', '.join(lost)} failed: "
                f"{sweep.failures[lost[0]]} The same command tries them again."
            )
        sweep.run([Proposal("mean", {"weights": _mean_weights(_best(_arm(sweep, "solver")))})])

        arms = {name: trials for name in _ARMS if (trials := _arm(sweep, name))}
        best = {name: _best(trials) for name, trials in arms.items()}
        controls = [name for name in arms if name in _CONTROLS]
        control = max(controls, key=lambda name: best[name].validation[_MATCHED], default=None)
        finalists = {name: best[name] for name in arms if name not in controls or name == control}
        found = {
            "early_rate": plan.detector.settings.stop.early_rate,
            "balanced": is_lopsided(plan.split.validation.labels),
            "arms": [_describe(name, arms[name], best[name]) for name in arms],
            "front": _front([trial for trials in arms.values() for trial in trials]),
        }
        return sweep.report(found | _finals(sweep, finalists))


def _fixed_in_advance(sweep: Sweep, grid: list[list[float]]) -> Iterator[Proposal]:
    own = sweep.plan.detector.settings.value_of("bounds")
    for number, bounds in enumerate([own, *(one for one in _OTHER_BOUNDS if one != own)]):
        yield Proposal(f"solver-{number}", {"bounds": bounds})
    yield Proposal("unbounded", {"bounds": [0, 0, 0]})
    yield Proposal("equal", {"weights": [0.3334, 0.3333, 0.3333]})
    yield Proposal("focal", {"weights": [1, 0, 0]})
    for number, weights in enumerate(grid):
        yield Proposal(f"grid-{number:03}", {"weights": weights})


def _on_simplex(point: Point) -> dict[str, Any]:
    """A point that is even over the unit square becomes one that is even over the simplex."""
    root = sqrt(point["u"])
    return {"weights": np.round([1 - root, root * (1 - point["v"]), root * point["v"]], 3).tolist()}


def _arm(sweep: Sweep, name: str) -> list[Trial]:
    return [one for _, one in sorted(sweep.trials.items()) if one.name.split("-")[0] == name]


def _best(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.validation[_MATCHED])


def _mean_weights(trial: Trial) -> list[float]:
    by_epoch = [list(epoch["lambda"].values()) for epoch in trial.epochs]
    return [round(fmean(values), 3) for values in zip(*by_epoch, strict=True)]


def _describe(name: str, trials: Sequence[Trial], best: Trial) -> dict[str, Any]:
    return {
        "name": name,
        "trials": len(trials),
        "seconds": round(sum(trial.seconds for trial in trials), 1),
        "best": best.name,
        "lambda": _mean_weights(best),
    }


def _front(trials: Sequence[Trial]) -> list[str]:
    """Of accuracy, ER and MS, each trial under its own stop rule."""
    goal = Goal(("accuracy", "early_rate", "stability"))
    trials = [trial for trial in trials if goal.is_measured(trial.validation)]
    scores = np.array([goal.scores(trial.validation) for trial in trials]).reshape(-1, 3)
    return [trials[row].name for row in np.flatnonzero(on_front(scores))]


def _finals(sweep: Sweep, finalists: dict[str, Trial]) -> dict[str, Any]:
    """Each finalist on three seeds of the one split. Only these runs read the test part."""
    plan = replace(sweep.plan, placement=replace(sweep.plan.placement, workers=1))
    seeds = [(plan.detector.seed + later) % 2**32 for later in range(_SEEDS)]
    cells: dict[str, list[Cell]] = {}
    for arm, trial in finalists.items():
        settings = sweep.settings_of(trial.settings | {"strategy": "ddp"})
        variant, out = Variant(trial.name, plan.model, settings), sweep.folder / "finalists"
        cells[arm] = [
            Cell(variant, 0, plan.varied(settings, seed), sweep.findings, out) for seed in seeds
        ]
    compared = complete([cell for own in cells.values() for cell in own], sweep.monitor)
    for name, why in compared["failures"].items():
        raise UserError(f"The finalist {name} failed: {why}")

    figures = {row["name"]: row["test"] for row in compared["models"]}
    credit = {arm: np.array(list(map(_credit, own))) for arm, own in cells.items()}
    groups = dependent_groups(plan.labelled, plan.split.kind)[
        plan.labelled.rows_of(plan.split.test)
    ]
    rows = [
        {
            "arm": arm,
            "trial": trial.name,
            _MATCHED: float(credit[arm].mean()),
            "by_seed": credit[arm].mean(axis=1).tolist(),
            "solver_ahead": float(gaps.mean()),
            "interval": mean_interval(gaps, groups),
            "test": figures[trial.name],
        }
        for arm, trial in finalists.items()
        for gaps in [(credit["solver"] - credit[arm]).mean(axis=0)]
    ]
    winner = _best(list(finalists.values()))
    [run] = [own[0] for own in cells.values() if own[0].variant.name == winner.name]
    with fetched(run.folder) as best:
        sweep.crown(run.variant.settings, partial(shutil.copytree, best, dirs_exist_ok=True))
    low, high = rows[1]["interval"]  # of the grid
    return {
        "finalists": rows,
        "verdict": "solver" if low > 0 else "grid" if high < 0 else "tie",
        "winner": {"trial": winner.name, "settings": winner.settings, "test": figures[winner.name]},
    }


def _credit(cell: Cell) -> np.ndarray:
    tested = Predictions.load(cell.folder)
    return matched_credit(tested.outcomes, tested.curves, cell.variant.settings.stop.early_rate)
