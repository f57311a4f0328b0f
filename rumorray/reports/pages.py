"""The report of a run, a comparison or a sweep: one HTML file each, which needs no other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined

from rumorray.corpus.corpus import Corpus
from rumorray.metrics.names import BAND_HEADER, STREAM_HEADER, band_rows, figure_rows, stream_rows
from rumorray.reports import studies, tables
from rumorray.reports.charts import result_charts, training_charts
from rumorray.reports.study_charts import study_charts
from rumorray.runs.predictions import Predictions

_MISTAKES = 15


@dataclass(frozen=True)
class _Mistake:
    id: str
    text: str | None
    label: str
    answer: str
    confidence: float
    read: int
    reposts: int


def run_page(
    metrics: dict[str, Any], classes: list[str], predictions: Predictions, corpus: Corpus
) -> str:
    name = metrics["model"]
    return (
        _templates()
        .get_template("run.html")
        .render(
            about=metrics,
            classes=classes,
            figures=figure_rows(metrics["test"]),
            charts=result_charts({name: predictions}),
            training=list(training_charts(name, metrics["epochs"])),
            confusion=_confusion(predictions, classes),
            mistakes=_mistakes(predictions, classes, corpus),
        )
    )


def comparison_page(
    results: dict[str, Any],
    runs: Mapping[str, list[tuple[dict[str, Any], Predictions]]],
    corpus: Corpus,
) -> str:
    ranked, classes = [row["name"] for row in results["models"][:-1]], results["classes"]
    pooled = {name: Predictions.pool([one for _, one in runs[name]]) for name in ranked}
    return (
        _templates()
        .get_template("comparison.html")
        .render(
            about=results,
            classes=classes,
            tables=tables,
            charts=result_charts(pooled),
            training=[
                chart
                for name in ranked
                for chart in training_charts(name, runs[name][0][0]["epochs"])
            ],
            confusions={name: _confusion(one, classes) for name, one in pooled.items()},
            mistakes={name: _mistakes(one, classes, corpus) for name, one in pooled.items()},
        )
    )


def study_page(results: dict[str, Any]) -> str:
    page = _templates().get_template("study.html")
    return page.render(about=results, studies=studies, charts=study_charts(results), training=[])


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("rumorray.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(STREAM_HEADER=STREAM_HEADER, stream_rows=stream_rows)
    environment.globals.update(BAND_HEADER=BAND_HEADER, band_rows=band_rows)
    return environment


def _confusion(predictions: Predictions, classes: list[str]) -> list[list[int]]:
    outcomes, counts = predictions.outcomes, np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (outcomes.labels, outcomes.at_decision.argmax(axis=1)), 1)
    return [list(map(int, row)) for row in counts]


def _mistakes(predictions: Predictions, classes: list[str], corpus: Corpus) -> list[_Mistake]:
    """The wrong answers that were given with most confidence, each cascade once."""
    outcomes = predictions.outcomes
    answers, confidence = outcomes.at_decision.argmax(axis=1), outcomes.at_decision.max(axis=1)
    wrong = np.flatnonzero(answers != outcomes.labels)
    worst: dict[str, int] = {}
    for row in wrong[np.argsort(-confidence[wrong], kind="stable")]:
        if len(worst) < _MISTAKES:
            worst.setdefault(predictions.ids[row], row)
    among = pc.field("id").isin(pa.array(worst, pa.string()))
    sources = pa.concat_tables(shard.read(["id", "text"]).filter(among) for shard in corpus.shards)
    texts = dict(zip(*sources.to_pydict().values(), strict=True))
    return [
        _Mistake(
            name,
            texts[name],
            classes[outcomes.labels[row]],
            classes[answers[row]],
            confidence[row],
            outcomes.read[row],
            outcomes.reposts[row],
        )
        for name, row in worst.items()
    ]
