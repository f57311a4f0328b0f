"""Each model of a comparison at the nine deadlines, and its time over a raw cascade."""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import rumorray
from benchmarks.latency import median_milliseconds
from rumorray.corpus.prefixes import reposts_within
from rumorray.corpus.record import to_records, to_tables
from rumorray.corpus.schema import repost_counts
from rumorray.runs.folder import Run
from rumorray.runs.predictions import Predictions
from rumorray.scoring.trace import logits_at

HOURS = (1, 2, 6, 12, 24, 36, 48, 72, 96)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    corpus, results = rumorray.read(arguments.data), {}
    ids = corpus.read(["id"])["id"].to_pylist()
    for model in sorted((arguments.comparison / "runs").iterdir()):
        right = []
        for run in map(rumorray.load, sorted(model.glob("seed*-fold?"))):
            test = run.classes.apply(corpus.select(np.isin(ids, Predictions.load(run.folder).ids)))
            table = test.read().combine_chunks()
            right.append(_answers(run, table) == test.labels[:, None])
        records = list(to_records(table))[:100]
        results[model.name] = {
            "cascades": sum(map(len, right)),
            "accuracy": dict(
                zip([*HOURS, "end"], np.vstack(right).mean(axis=0).round(4), strict=True)
            ),
            "one_score_ms": median_milliseconds(partial(_score, run, one) for one in records),
            "predict_ms": median_milliseconds(partial(run.predict, [one]) for one in records),
        }
    print(json.dumps(results, indent=1))


def _answers(run: Run, table: pa.Table) -> np.ndarray:
    """The detector's own top class: calibration by length would mend some of what is measured."""
    cuts = [*(reposts_within(table, 60 * hours) for hours in HOURS), repost_counts(table)]
    return np.asarray(logits_at(run.scorer.detector, table, np.stack(cuts, axis=1)).argmax(axis=2))


def _score(run: Run, record: dict[str, object]) -> object:
    """From the record to its logits at the end. `predict` also scores every checkpoint."""
    [table] = to_tables([record])
    return logits_at(run.scorer.detector, table, repost_counts(table)[:, None])


if __name__ == "__main__":
    main()
