"""Results as a person reads them, or as JSON. Users' text is never taken for markup."""

import json
import re
from collections.abc import Iterable
from typing import Any

from rich.console import Console
from rich.table import Table

from rumorray.metrics.names import BAND_HEADER, STREAM_HEADER, band_rows, figure_rows, stream_rows

Result = dict[str, Any]

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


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
        f"{metrics['model']} on {corpus_name(metrics['corpus'])}, {split['kind']} split, "
        f"seed {metrics['seed']}: {split['train']:,} cascades to train, "
        f"{split['validation']:,} to validate and {split['test']:,} to test."
    )
    if "tested_events" in split:
        say(f"Tested on {', '.join(split['tested_events'])}. --seed picks the fold.")
    _show_figures(metrics["test"], metrics)
    if "run" in metrics:
        say(f"\nThe run is in {metrics['run']}, with its report.html.")


def show_demo(result: Result) -> None:
    show_training(result)
    say("\nTwo new posts:")
    for prediction in result["predictions"]:
        show_verdict(prediction)


def show_preparing(metrics: Result) -> None:
    say(f"{corpus_name(metrics['corpus'])} is in the cache. Train with the same options.")


def show_evaluation(figures: Result) -> None:
    say(
        f"{figures['model']} on {figures['cascades']:,} cascades of "
        f"{corpus_name(figures['corpus'])}, leaving out {figures['left_out']:,} that it trained "
        "or validated on."
    )
    _show_figures(figures, figures)


def show_topics(lesson: Result) -> None:
    if "accuracy" in lesson:
        say(f"Before this it named {lesson['accuracy']:.3f} of the {lesson['cascades']:,} topics.")
    say(f"The run in {lesson['run']} knows {', '.join(lesson['topics'])}.")


def show_comparison(results: Result) -> None:
    from rumorray.reports.tables import HEADER, LEGEND, cells, subject

    say(f"{subject(results)}\n")
    shown = [HEADER.index(title) for title in ("Model", "Accuracy", "Macro-F1", "ER", "p")]
    table([HEADER[at] for at in shown], ([row[at] for at in shown] for row in cells(results)))
    say(f"\n{LEGEND.rpartition(' Seconds')[0]}")
    for name, why in results["failures"].items():
        say(f"{name} failed: {why}")
    _show_caveats(results)
    say(f"\nThe report is {results['folder']}/report.html, beside the tables and predictions.")


def show_study(results: Result) -> None:
    from rumorray.reports import studies

    say(studies.subject(results))
    for title, header, rows in studies.tables(results):
        say(f"\n{title}:")
        table(header, rows)
    for name, why in results["failures"].items():
        say(f"Trial {name} failed: {why}")
    _show_caveats(results)
    say(f"\n{studies.conclusion(results)}\nThe report is {results['folder']}/report.html.")
    if results.get("winner"):
        say(f"{results['folder']} stands for the winner's run, in `promote` as elsewhere.")


def show_faults(corpus: Result) -> None:
    if corpus["rejected"]:
        say(f"Unreadable rows, left out: {corpus['rejected']:,}.")
    for role, join in corpus["joins"].items():
        say(f"Rows of {role}: {join['matched']:,} matched, {join['unmatched']:,} unmatched.")
    if repairs := [f"{repair} ({count:,})" for repair, count in corpus["repairs"].items()]:
        say(f"In reading: {', '.join(repairs)}.")
    if corpus["unused_columns"]:
        say(f"Columns not used: {', '.join(corpus['unused_columns'])}.")


def show_models(models: list[Result]) -> None:
    table(None, ((model["name"], model["summary"]) for model in models))


def show_model(model: Result) -> None:
    say(f"{model['name']}: {model['summary']}\nIt reads {', '.join(model['needs'])}.\n")
    settings = model["settings"].items()
    rows = ((name, json.dumps(about["default"]), about["meaning"]) for name, about in settings)
    table(("Setting", "Default", "Meaning"), rows)


def show_verdict(prediction: Result) -> None:
    decision = prediction["decision"]
    when = f"decided after {decision['after_reposts']} reposts" if decision else "not yet decided"
    say(f"  {prediction['text']}")
    say(f"    {prediction['triage']}: rumor probability {prediction['probability']:.2f}, {when}")


def corpus_name(corpus: Result) -> str:
    return f"{corpus['name']} (synthetic)" if corpus["synthetic"] else str(corpus["name"])


def _show_figures(figures: Result, about: Result) -> None:
    say()
    heading = "Synthetic figures" if about["corpus"]["synthetic"] else "Figure"
    table((heading, "Value", "95% interval"), figure_rows(figures))
    if "triage" in about:
        say()
        table(BAND_HEADER, band_rows(about["triage"]))
    if topics := about.get("topics"):
        say(f"\nIt names the topic of {topics['accuracy']:.3f} of {topics['cascades']:,} cascades.")
    if figures["rare"]:
        say()
        table(STREAM_HEADER, stream_rows(figures))
    for line in (*about.get("remarks", ()), *about.get("budget", ())):
        say(line)
    if not about["calibrated"]:
        say("The run is uncalibrated: validation had too few cascades of some class.")
    _show_caveats(about)


def _show_caveats(about: Result) -> None:
    if about["corpus"]["unlabelled"]:
        say(f"Unlabelled cascades, not used: {about['corpus']['unlabelled']:,}.")
    if unplaced := about.get("split", {}).get("unplaced"):
        say(f"Cascades without the date or part that the split goes by, not used: {unplaced:,}.")
    show_faults(about["corpus"])
    if about.get("audit"):
        say("\nThe audit found:")
        table(None, ((finding["check"], finding["message"]) for finding in about["audit"]))


def table(header: Iterable[str] | None, rows: Iterable[Iterable[str]]) -> None:
    grid = Table(*header or (), box=None, show_header=header is not None, pad_edge=False)
    for row in rows:
        grid.add_row(*map(harmless, row))
    for column in grid.columns:
        column.overflow = "fold"
    if header:
        grid.columns[0].no_wrap = True
    Console(markup=False, emoji=False, highlight=False).print(grid)
