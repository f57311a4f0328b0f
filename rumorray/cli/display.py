"""Results as a person reads them, or as JSON. Users' text is never taken for markup."""

import json
import re
from collections.abc import Iterable
from typing import Any

from rich.console import Console
from rich.table import Table

Result = dict[str, Any]

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_FIGURES = {
    "accuracy": "Accuracy at the decision",
    "accuracy_final": "Accuracy at the end",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "macro_f1": "Macro-F1",
    "auc": "AUC",
    "ece": "Calibration error (ECE)",
    "early_rate": "Early rate (ER)",
    "stability": "Stability (MS)",
    "decided": "Share decided",
    "decided_at_source": "Share decided at the source",
    "median_reposts_to_rumor": "Median reposts to a rumor decision",
    "median_minutes_to_rumor": "Median minutes to a rumor decision",
}


def harmless(text: str) -> str:
    """Text in which nothing can command the terminal. JSON stays JSON, with the same meaning."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def say(text: str = "") -> None:
    print(harmless(text))


def show_json(document: Any, indent: int | None = 1) -> None:
    say(json.dumps(document, ensure_ascii=False, indent=indent))


def show_training(metrics: Result) -> None:
    split = metrics["split"]
    say(
        f"{metrics['model']} on {_corpus(metrics['corpus'])}, {split['kind']} split, "
        f"seed {metrics['seed']}: {split['train']:,} cascades to train, "
        f"{split['validation']:,} to validate and {split['test']:,} to test."
    )
    _show_figures(metrics["test"], metrics)
    if "run" in metrics:
        say(f"\nThe run is in {metrics['run']}")


def show_preparing(metrics: Result) -> None:
    say(f"{_corpus(metrics['corpus'])} is in the cache. Train with the same options.")


def show_evaluation(figures: Result) -> None:
    say(
        f"{figures['model']} on {figures['cascades']:,} cascades of {_corpus(figures['corpus'])}, "
        f"leaving out {figures['left_out']:,} that it trained or validated on."
    )
    _show_figures(figures, figures)


def show_corpus(info: Result) -> None:
    from rumorray.corpus.corpus import Rejection

    say(f"{_corpus(info)}, checksum {info['checksum']}")
    rows = [(name, info[name]) for name in ("cascades", "reposts", "rejected", "unlabelled")]
    rows += [(f"labelled {label}", count) for label, count in info["labels"].items()]
    _table(None, ((name, f"{count:,}") for name, count in [*rows, *info["repairs"].items()]))
    for rejection in info["rejections"][:20]:
        say(f"Rejected {Rejection(**rejection)}")
    if info["rejected"] > 20:
        say("--json lists every rejected record.")


def show_faults(corpus: Result) -> None:
    if corpus["rejected"]:
        say(f"Unreadable records, skipped: {corpus['rejected']:,}.")
    if repairs := [f"{repair} ({count:,})" for repair, count in corpus["repairs"].items()]:
        say(f"In reading: {', '.join(repairs)}.")


def show_models(models: list[Result]) -> None:
    _table(None, ((model["name"], model["summary"]) for model in models))


def show_model(model: Result) -> None:
    say(f"{model['name']}: {model['summary']}\nIt reads {', '.join(model['needs'])}.\n")
    settings = model["settings"].items()
    rows = ((name, json.dumps(about["default"]), about["meaning"]) for name, about in settings)
    _table(("Setting", "Default", "Meaning"), rows)


def show_verdict(prediction: Result) -> None:
    decision = prediction["decision"]
    when = f"decided after {decision['after_reposts']} reposts" if decision else "not yet decided"
    say(f"  {prediction['text']}")
    say(f"    {prediction['triage']}: rumor probability {prediction['probability']:.2f}, {when}")


def _corpus(corpus: Result) -> str:
    return f"{corpus['name']} (synthetic)" if corpus["synthetic"] else str(corpus["name"])


def _show_figures(figures: Result, about: Result) -> None:
    def row(name: str) -> tuple[str, str, str]:
        if figures[name] is None:
            return _FIGURES[name], "none", figures["undefined"][name]
        digits = 0 if name.startswith("median") else 3
        low, high = (f"{bound:.{digits}f}" for bound in figures["intervals"][name])
        return _FIGURES[name], f"{figures[name]:.{digits}f}", f"{low} to {high}"

    corpus = about["corpus"]
    say()
    heading = "Synthetic figures" if corpus["synthetic"] else "Figure"
    _table((heading, "Value", "95% interval"), map(row, _FIGURES))
    if corpus["unlabelled"]:
        say(f"Unlabelled cascades, not used: {corpus['unlabelled']:,}.")
    show_faults(corpus)
    if not about["calibrated"]:
        say("The run is uncalibrated: validation had too few cascades of some class.")


def _table(header: Iterable[str] | None, rows: Iterable[Iterable[str]]) -> None:
    table = Table(*header or (), box=None, show_header=header is not None, pad_edge=False)
    for row in rows:
        table.add_row(*map(harmless, row))
    if header:
        table.columns[0].no_wrap = True
    Console(markup=False, emoji=False, highlight=False).print(table)
