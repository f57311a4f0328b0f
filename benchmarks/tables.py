"""Rewrite the comparison's tables in docs/benchmarks.md from its result files.

python -m benchmarks.tables
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.comparison import Cell, cells

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"

_CORPORA = {"ced": "CED", "pheme": "PHEME", "rumoureval": "RumourEval"}
_COLUMNS = ("Accuracy", "Macro-F1", "ER", "MS", "Training, s", "Cascades a second")
_MANY_MODELS = 5  # a group with so many cells has a table of its own


def tables() -> dict[str, str]:
    """Each table by its name on the page."""
    groups: dict[tuple[str, str, int], list[Cell]] = {}
    for cell in cells():
        groups.setdefault((cell.corpus, cell.split, cell.folds), []).append(cell)
    made, main = {}, []
    for (corpus, split, folds), members in groups.items():
        results = [json.loads(cell.file.read_bytes()) for cell in members if cell.file.exists()]
        rows = [
            [f"`{result['model']}`", *_figures(result)]
            for result in sorted(results, key=lambda result: -result["test"]["accuracy"])
        ]
        rows += [[f"`{cell.model}`", "Not run"] for cell in members if not cell.file.exists()]
        if len(members) >= _MANY_MODELS:
            made[f"{corpus}-{split}-{folds}"] = _markdown(["Model", *_COLUMNS], rows)
        else:
            tested = f": {results[0]['test']['cascades']:,}" if results else ""
            title = f"{_CORPORA.get(corpus, corpus.title())}, {split}{tested}"
            main += [[title * (at == 0), *row] for at, row in enumerate(rows)]
    return made | {"main": _markdown(["Corpus, split: tested", "Model", *_COLUMNS], main)}


def with_tables(page: str) -> str:
    made = tables()
    return re.sub(
        r"(<!-- table (\S+) -->\n)(?:\|.*\n)*", lambda mark: mark[1] + made[mark[2]], page
    )


def _figures(result: dict[str, Any]) -> list[str]:
    test, rate = result["test"], result["cascades_a_second"]

    def with_interval(name: str) -> str:
        low, high = map(_share, test["intervals"][name])
        return f"{_share(test[name])} ({low} to {high})"

    return [
        with_interval("accuracy"),
        with_interval("macro_f1"),
        _share(test["early_rate"]),
        _share(test["stability"]),
        f"{max(result['seconds_a_fold'], 1):,.0f}",
        f"{float(f'{rate:.2g}'):,g}" if rate else "",
    ]


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}".removeprefix("0")


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    padded = ([*row, *[""] * (len(header) - len(row))] for row in [header, *rows])
    first, *others = (f"| {' | '.join(row)} |\n" for row in padded)
    return "".join([first, "|---" * len(header) + "|\n", *others])


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
