"""A sweep's results as sentences and tables, for its page and for the terminal."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from rumorray.metrics.names import TITLES

Results = dict[str, Any]

ARMS = {
    "solver": "The solver",
    "grid": "The grid",
    "optuna": "Optuna's search",
    "equal": "Equal weights",
    "focal": "Focal loss alone",
    "unbounded": "The solver without bounds",
    "mean": "The solver's mean λ, fixed",
}
_SHORT = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "early_rate": "ER", "stability": "MS"}
_VERDICTS = {
    "tie": "A tie: the test part cannot tell the solver from the best grid point.",
    "solver": "The solver beats the best grid point.",
    "grid": "The best grid point beats the solver.",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def subject(results: Results) -> str:
    corpus = results["corpus"]
    return (
        "{0}{1}, {kind} split, seed {2}: {train:,} cascades to train and {validation:,} to "
        "validate. {3} trials."
    ).format(
        corpus["name"],
        " (synthetic)" * corpus["synthetic"],
        results["seed"],
        len(results["trials"]),
        **results["split"],
    )


def conclusion(results: Results) -> str:
    if results["study"] == "lambda":
        grid, cost = results["finalists"][1], [arm["seconds"] for arm in results["arms"]]
        return (
            f"{_VERDICTS[results['verdict']]} {measure(results)}, the solver's minus that "
            f"point's: {_gap(grid)} points. The solver took {cost[0] / cost[1]:.0%} of the "
            "grid's compute, the choice of its bounds included."
        )
    if results["study"] == "sensitivity":
        return "One setting moves at a time. All figures are of the validation part and one seed."
    if not (winner := results["winner"]):
        return f"No trial has {' and '.join(results['constraints'] or results['objectives'])}."
    tested = ", ".join(f"{title_of(one)} {_number(winner['test'][one])}" for one in shown(results))
    return (
        f"The winner is trial {winner['trial']}, with {changes(winner['settings'])}. "
        f"On the {winner['test']['cascades']:,} test cascades its run has {tested}."
    )


def tables(results: Results) -> list[Table]:
    trials = {trial["name"]: trial for trial in results["trials"]}
    if results["study"] == "lambda":
        return [_finalists(results), _arms(results, trials)]
    if results["study"] == "sensitivity":
        names = [*_SHORT, "auc"]
        return [
            Table(
                f"{setting}, on validation",
                [setting, *map(title_of, names)],
                [
                    [_value(one["value"]), *_figures(trials.get(one["trial"]), names)]
                    for one in points
                ],
            )
            for setting, points in results["sweeps"].items()
        ]
    names, winner = shown(results), (results["winner"] or {}).get("trial")
    front = results["front"] if len(results["objectives"]) > 1 else []
    notes = dict.fromkeys(front, " (front)") | {winner: " (winner)"}
    rows = [
        [
            name + notes.get(name, " (pruned)" * trial["pruned"]),
            *_figures(trial, names),
            f"{trial['seconds']:.0f}",
            changes(trial["settings"]),
        ]
        for name, trial in trials.items()
    ]
    header = ["Trial", *map(title_of, names), "Seconds", "Settings"]
    return [Table("Trials, on validation", header, rows)]


def measure(results: Results) -> str:
    """What the arms of the λ study are compared by."""
    kind = "Balanced accuracy" if results["balanced"] else "Accuracy"
    return f"{kind} at ER {results['early_rate']:g}"


def shown(results: Results) -> list[str]:
    """The metrics of a model's sweep: those of its goal, and the usual ones."""
    bounded = [text.replace(">", "<").partition("<")[0] for text in results["constraints"]]
    return list(dict.fromkeys([*results["objectives"], *bounded, "macro_f1", "early_rate"]))


def title_of(metric: str) -> str:
    return _SHORT.get(metric, TITLES[metric])


def changes(settings: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    return (
        " ".join(f"{key}={_value(value)}" for key, value in settings.items()) or "nothing changed"
    )


def _finalists(results: Results) -> Table:
    names = ["accuracy", "early_rate", "stability"]
    rows = [
        [
            ARMS[row["arm"]],
            _number(row["matched_accuracy"]),
            "" if row["arm"] == "solver" else _gap(row),
            *(_number(row["test"][name]) for name in names),
        ]
        for row in results["finalists"]
    ]
    header = ["Finalist", measure(results), "Solver minus it, in points", *map(title_of, names)]
    tested = results["split"]["test"]
    return Table(f"Finalists, on {tested:,} test cascades and three seeds", header, rows)


def _arms(results: Results, trials: Mapping[str, Results]) -> Table:
    names = ["matched_accuracy", "early_rate", "stability"]
    rows = [
        [
            ARMS[arm["name"]],
            " ".join(f"{weight:.2f}" for weight in arm["lambda"]),
            *_figures(trials[arm["best"]], names),
            str(arm["trials"]),
            f"{arm['seconds']:,.0f}",
        ]
        for arm in results["arms"]
    ]
    header = ["Arm", "Mean λ", measure(results), "ER", "MS", "Trials", "Seconds"]
    return Table("Each arm's best trial, on validation", header, rows)


def _gap(finalist: Results) -> str:
    points = (100 * value for value in (finalist["solver_ahead"], *finalist["interval"]))
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*points)


def _figures(trial: Results | None, names: list[str]) -> list[str]:
    return [_number(trial["validation"][name]) if trial else "failed" for name in names]


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"


def _value(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
