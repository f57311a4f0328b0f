"""What a sweep's page plots."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rumorray.reports.charts import training_charts
from rumorray.reports.drawing import Chart, Line, tick
from rumorray.reports.studies import ARMS, Results, measure, shown, title_of

Trials = Mapping[str, Results]


def study_charts(results: Results) -> list[Chart]:
    trials = {trial["name"]: trial for trial in results["trials"]}
    draw = {"lambda": _of_lambda, "sensitivity": _of_sensitivity}.get(results["study"], _of_model)
    return list(draw(results, trials))


def _of_lambda(results: Results, trials: Trials) -> Iterator[Chart]:
    groups: dict[str, list[Results]] = {ARMS[arm]: [] for arm in ("grid", "optuna")}
    groups |= {"Controls": [], ARMS["solver"]: []}
    for name, trial in trials.items():
        groups.get(ARMS[name.split("-")[0]], groups["Controls"]).append(trial)
    solver = trials[results["arms"][0]["best"]]
    front = [trials[name] for name in results["front"]]
    note = "Each trial on validation. Rings mark the front of accuracy, ER and MS together."
    for x in ("early_rate", "stability"):
        yield _scatter(groups, front, x, "accuracy", note)

    lines = []
    for number, arm in enumerate(("grid", "optuna", "controls", "solver")):
        own = [trial for name, trial in trials.items() if name.startswith(f"{arm}-")]
        if own:
            spent = np.cumsum([trial["seconds"] for trial in own])
            found = [trial["validation"]["matched_accuracy"] for trial in own]
            lines.append(Line(ARMS[arm], number, spent, np.maximum.accumulate(found)))
    note = "On validation, where the best of many trials is partly luck."
    yield Chart("The best so far, against compute", note, ("Seconds", measure(results)), lines)
    yield from training_charts("the solver", solver["epochs"])
    if "unbounded" in trials:
        yield next(training_charts("the solver without bounds", trials["unbounded"]["epochs"]))


def _of_sensitivity(results: Results, trials: Trials) -> Iterator[Chart]:
    for setting, points in results["sweeps"].items():
        ran = [(one["value"], trials[one["trial"]]) for one in points if one["trial"] in trials]
        values = np.array([tick(value) for value, _ in ran])
        for title, names in {
            "Accuracy": ["accuracy", "auc"],
            "ER and MS": ["early_rate", "stability"],
        }.items():
            lines = [
                Line(title_of(name), number, values, _figures([one for _, one in ran], name))
                for number, name in enumerate(names)
            ]
            yield Chart(f"{title} against {setting}", "", (setting, title), lines, steps=True)
        curves = [
            Line(tick(value), number, *np.array(trial["roc"]))
            for number, (value, trial) in enumerate(ran)
            if trial["roc"]
        ]
        rates = ("False positive rate", "True positive rate")
        yield Chart(f"ROC for each {setting}", "", rates, curves, square=True, diagonal=True)


def _of_model(results: Results, trials: Trials) -> Iterator[Chart]:
    first, second, *_ = shown(results)
    groups = {
        title: [trial for trial in trials.values() if trial["pruned"] == pruned]
        for title, pruned in (("Finished", False), ("Pruned", True))
    }
    front = [trials[name] for name in results["front"]]
    lines = [
        Line(
            title, at, np.array([int(one["name"]) for one in own]), _figures(own, first), dots=True
        )
        for at, (title, own) in enumerate(groups.items())
        if own
    ]
    yield Chart("The search", "Trial 0 changes nothing.", ("Trial", title_of(first)), lines)
    note = "Rings mark the best of the trials that meet the goal."
    yield _scatter(groups, front, second, first, note)


def _scatter(
    groups: Mapping[str, Sequence[Results]], ringed: Sequence[Results], x: str, y: str, note: str
) -> Chart:
    lines = [
        Line(title, number, _figures(own, x), _figures(own, y), dots=True)
        for number, (title, own) in enumerate(groups.items())
        if own and not np.isnan(_figures(own, x)).all()
    ]
    rings = list(zip(_figures(ringed, x), _figures(ringed, y), strict=True))
    axes = (title_of(x), title_of(y))
    return Chart(f"{axes[1]} against {axes[0]}", note, axes, lines, rings=rings)


def _figures(trials: Sequence[Results], name: str) -> np.ndarray:
    return np.array([trial["validation"][name] for trial in trials], float)
