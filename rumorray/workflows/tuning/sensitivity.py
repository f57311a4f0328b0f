"""`tune sensitivity`: IDMO-SA with one setting changed at a time, as in its paper."""

from collections.abc import Mapping
from typing import Any

from rumorray.errors import UserError
from rumorray.models.contract import DetectorSettings
from rumorray.workflows.tuning.space import SearchSpace
from rumorray.workflows.tuning.sweep import Sweep
from rumorray.workflows.tuning.trial import Proposal

PAPERS_SWEEPS = {
    "alpha": [0.5, 0.6, 0.7, 0.8, 0.9],
    "interval": [25, 50, 100, 200, 300],
    "dropout": [0.35, 0.4, 0.45, 0.5, 0.55, 0.6],
    "learning_rate": [1e-4, 5e-4, 1e-3, 5e-3, 1e-2, 1e-1],
    "l2": [1e-6, 1e-5, 6e-5, 1e-4, 1e-3, 1e-2],
}
_UNCHANGED = "unchanged"


def choose_sweeps(
    own: Mapping[str, Any] | None, settings: DetectorSettings, given: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """What the user sets is where the others stand while one setting moves."""
    space = SearchSpace.checked(PAPERS_SWEEPS if own is None else own, type(settings), {})
    sweeps = {name: one for name, one in space.dimensions.items() if isinstance(one, list)}
    if not sweeps or len(sweeps) < len(space.dimensions):
        raise UserError("For this study, --space gives each setting a list: `alpha: [0.6, 0.8]`.")
    if own is None:  # each of the paper's curves also passes through the value that stands
        return {name: sorted({*values, settings.value_of(name)}) for name, values in sweeps.items()}
    return {
        name: [type(settings).resolve(given, {name: value}).value_of(name) for value in values]
        for name, values in sweeps.items()
    }


def study_sensitivity(sweep: Sweep, sweeps: Mapping[str, list[Any]]) -> dict[str, Any]:
    proposals, curves = {_UNCHANGED: Proposal(_UNCHANGED, {})}, {}
    for setting, values in sweeps.items():
        standing, points = sweep.plan.detector.settings.value_of(setting), []
        for number, value in enumerate(values):
            name = _UNCHANGED if value == standing else f"{setting}-{number}"
            proposals.setdefault(name, Proposal(name, {setting: value}))
            points.append({"value": value, "trial": name})
        curves[setting] = points
    with sweep.opened({"sweeps": sweeps}):
        sweep.run(list(proposals.values()))
        return sweep.report({"sweeps": curves})
