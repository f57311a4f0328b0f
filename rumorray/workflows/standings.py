"""From the runs of a comparison to its rows: pooled figures, and a test against the best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb
from statistics import fmean, stdev
from typing import Any

import numpy as np

from rumorray.corpus.claims import join_groups, wording_groups
from rumorray.corpus.corpus import Corpus
from rumorray.corpus.splits import Split, SplitKind
from rumorray.metrics.names import TITLES
from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.paired import holm, paired_p_value
from rumorray.metrics.summary import summarize
from rumorray.ragged import Ints, codes_of
from rumorray.runs.predictions import Predictions
from rumorray.workflows.variants import MAJORITY

_OF_EACH_RUN = ("accuracy", "macro_f1", "early_rate")
_OF_MAJORITY = ("accuracy", "accuracy_final", "precision", "recall", "f1", "macro_f1")


def standings(
    runs: Mapping[str, list[tuple[dict[str, Any], Predictions]]],
    labelled: Corpus,
    splits: Sequence[Split],
) -> list[dict[str, Any]]:
    """Models by falling macro-F1, and last the row of always answering training's largest class.

    Each model has a run's metrics and predictions for each of `splits`.
    """
    tested = np.concatenate([labelled.rows_of(split.test) for split in splits])
    cascades = np.unique(tested, return_inverse=True)[1]
    pooled = {name: Outcomes.pool(one.outcomes for _, one in runs[name]) for name in runs}
    rows = [
        _describe(name, [metrics for metrics, _ in runs[name]], summarize(outcomes, cascades))
        for name, outcomes in pooled.items()
    ]
    rows.sort(key=lambda row: -row["test"]["macro_f1"])

    best = pooled[rows[0]["name"]]
    pooled[MAJORITY] = _majority(best, splits)
    figures = summarize(pooled[MAJORITY], cascades)
    for name in TITLES.keys() - set(_OF_MAJORITY):
        figures[name], figures["undefined"][name] = None, "it reads nothing, and has no doubt"
        figures["intervals"].pop(name, None)
    figures["rare"] = []
    rows.append({"name": MAJORITY, "model": None, "test": figures, "runs": []})

    groups = dependent_groups(labelled, splits[0].kind)
    tests = [paired_p_value(best, pooled[row["name"]], groups[tested]) for row in rows[1:]]
    # Any pair of models might have been the one to test, had another come out best.
    p_values = holm(tests + [1.0] * comb(len(runs) - 1, 2))[: len(tests)]
    return [row | {"p_value": p} for row, p in zip(rows, [None, *p_values], strict=True)]


def dependent_groups(labelled: Corpus, kind: SplitKind) -> Ints:
    """A number for each cascade, shared by those that are one piece of evidence."""
    groups = wording_groups(labelled)
    if kind in ("claim", "event"):  # these ask about new events, of which there are few
        return join_groups(groups, codes_of(labelled.read(["event"])["event"]))
    return groups


def _describe(name: str, runs: list[dict[str, Any]], figures: dict[str, Any]) -> dict[str, Any]:
    values = {key: [run["test"][key] for run in runs] for key in _OF_EACH_RUN}
    return {
        "name": name,
        "model": runs[0]["model"],
        "test": figures,
        "standard_deviation": {
            key: stdev(each) if len(each) > 1 and None not in each else None
            for key, each in values.items()
        },
        "seconds": round(fmean(run["seconds"] for run in runs), 1),
        "calibrated": all(run["calibrated"] for run in runs),
        "runs": [
            {key: run[key] for key in ("seed", "fold", "split", "seconds")}
            | {key: run["test"][key] for key in _OF_EACH_RUN}
            for run in runs
        ],
    }


def _majority(like: Outcomes, splits: Sequence[Split]) -> Outcomes:
    answers = [np.full(len(one.test), np.bincount(one.train.labels).argmax()) for one in splits]
    certain = np.eye(like.final.shape[1])[np.concatenate(answers)]
    return replace(like, at_decision=certain, final=certain, at_source=certain)
