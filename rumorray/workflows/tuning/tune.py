"""Which study to run, with everything that it is given checked before any slow work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rumorray.corpus.readers import Data
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.catalog import find_model, model_names
from rumorray.runs.folder import SWEEP
from rumorray.settings import as_several, read_settings
from rumorray.storage.places import Location, absolute, place
from rumorray.storage.publishing import require_vacant
from rumorray.workflows.plan import Options, Plan
from rumorray.workflows.tuning.goal import Goal
from rumorray.workflows.tuning.lambda_study import simplex_grid, study_lambda
from rumorray.workflows.tuning.model_study import choose_space, study_model
from rumorray.workflows.tuning.sensitivity import choose_sweeps, study_sensitivity
from rumorray.workflows.tuning.sweep import Sweep

_TRIALS, _STEP = 20, 0.1
_TAKES = {"lambda": {"trials", "step"}, "sensitivity": {"space"}}
_A_MODEL_TAKES = {"trials", "space", "objective", "constraint", "no-prune"}


def tune(
    study: str,
    data: Data,
    out: Location,
    *,
    trials: int | None = None,
    space: Mapping[str, Any] | Location | None = None,
    objectives: Sequence[str] = (),
    constraints: Sequence[str] = (),
    prune: bool = True,
    step: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run what `out` still lacks of a study, and give what its results.json holds.

    `study` is `lambda`, `sensitivity` or a model. `space` is a mapping or a YAML file of one. The
    further options are those of `train`.
    """
    out, chosen = absolute(out), Options(**options)
    _refuse_unused(
        study,
        {"trials": trials, "space": space, "step": step, "no-prune": None if prune else True}
        | {"objective": objectives or None, "constraint": constraints or None},
    )
    if trials is not None and trials < 1:
        raise UserError("--trials must be at least 1.")
    if not (out / SWEEP).is_file():
        require_vacant(out)
    if space is not None and not isinstance(space, Mapping):
        space = read_settings(place(space))
    model, given = "idmo-sa" if study in _TAKES else study, chosen.given()
    settings = find_model(model).settings_type.resolve(given)

    carry_out: Callable[[Sweep], dict[str, Any]]
    if study == "lambda":
        if fixed := given.keys() & {"weights", "bounds", "patience"}:
            raise UserError(f"The λ study sets {min(fixed)} itself. Leave it out.")
        given["patience"] = settings.value_of("epochs")  # so that all arms have equal epochs
        grid = simplex_grid(_STEP if step is None else step)
        carry_out = partial(study_lambda, grid=grid, searches=trials or _TRIALS)
    elif study == "sensitivity":
        carry_out = partial(study_sensitivity, sweeps=choose_sweeps(space, settings, given))
    else:
        goal = Goal.parse(as_several(objectives), as_several(constraints))
        searched = choose_space(space, settings, given, goal)
        carry_out = partial(
            study_model, space=searched, goal=goal, trials=trials or _TRIALS, prune=prune
        )
    plan = Plan.make(model, data, replace(chosen, config=None, settings=given))
    with Monitor(chosen.progress) as monitor:
        return carry_out(Sweep(study, out, plan, given, monitor))


def _refuse_unused(study: str, options: Mapping[str, Any]) -> None:
    if study not in _TAKES and study not in model_names():
        known = ", ".join([*_TAKES, *model_names()])
        raise UserError(f"There is no study or model {study!r}. There are {known}.")
    for name, value in options.items():
        if value is not None and name not in _TAKES.get(study, _A_MODEL_TAKES):
            raise UserError(f"`tune {study}` has no use for --{name}. Leave it out.")
