"""A comparison's table, for a spreadsheet, a README or a paper."""

import csv
import io
import re
from typing import Any

from rumorray.metrics.names import TITLES, written
from rumorray.spreadsheet import inert

Results = dict[str, Any]

_WITH_INTERVALS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
_PLAIN = {"f1": "F1", "auc": "AUC", "ece": "ECE", "early_rate": "ER", "stability": "MS"}
HEADER = ["Model", *_WITH_INTERVALS.values(), *_PLAIN.values(), "p", "Seconds"]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": "$<$", ">": "$>$"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


def cells(results: Results) -> list[list[str]]:
    """The rows under HEADER. A model that failed has one that says so."""
    rows = []
    for row in results["models"]:
        figures, p = row["test"], row["p_value"]
        rows.append(
            [
                row["name"],
                *("{} ({})".format(*written(figures, name)) for name in _WITH_INTERVALS),
                *("" if figures[name] is None else written(figures, name)[0] for name in _PLAIN),
                "best" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
                f"{row['seconds']:.1f}" if "seconds" in row else "",
            ]
        )
    return rows + [[name, "failed", *[""] * (len(HEADER) - 2)] for name in results["failures"]]


def subject(results: Results) -> str:
    """The corpus, split and size that the figures are of."""
    corpus, split, seeds = results["corpus"], results["split"], results["seeds"]
    return (
        f"{corpus['name']}{' (synthetic)' * corpus['synthetic']}, {split['kind']} split, "
        f"{split['folds']} fold{'s' * (split['folds'] > 1)}, {seeds} seed{'s' * (seeds > 1)}: "
        f"{results['models'][0]['test']['cascades']:,} distinct test cascades."
    )


LEGEND = (
    "Figures are pooled over all test parts, with 95% intervals. p is from a paired test of "
    "macro-F1 against the best model, corrected for the number of tests. Seconds are those of one "
    "training."
)


def as_csv(results: Results) -> str:
    """Every metric, with its bounds, as numbers."""
    corpus, text = results["corpus"], io.StringIO()
    about = [inert(corpus["name"]), corpus["synthetic"], results["split"]["kind"]]
    writer = csv.writer(text, lineterminator="\n")
    metrics = [f"{name}{end}" for name in TITLES for end in ("", "_low", "_high")]
    writer.writerow(
        [
            "name",
            "model",
            "corpus",
            "synthetic",
            "split",
            "cascades",
            *metrics,
            "p_value",
            "failure",
        ]
    )
    for row in results["models"]:
        figures, bounds = row["test"], row["test"]["intervals"]
        values = [one for name in TITLES for one in (figures[name], *bounds.get(name, ("", "")))]
        writer.writerow(
            [row["name"], row["model"], *about, figures["cascades"], *values, row["p_value"], ""]
        )
    for name, why in results["failures"].items():
        writer.writerow([name, "", *about, *[""] * (len(metrics) + 2), inert(why)])
    return text.getvalue()


def as_markdown(results: Results) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))

    lines = [f"| {' | '.join(map(plain, row))} |" for row in [HEADER, *cells(results)]]
    lines.insert(1, "|---" * len(HEADER) + "|")
    return "\n".join([*lines, "", f"{plain(subject(results))} {LEGEND}", ""])


def as_latex(results: Results) -> str:
    def plain(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(map(plain, row)) + r" \\" for row in [HEADER, *cells(results)])
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table*}",
            r"\centering\footnotesize",
            rf"\caption{{{plain(f'{subject(results)} {LEGEND}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(HEADER) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table*}",
            "",
        ]
    )
