"""A detector's answers at fixed repost counts, deadlines and thresholds."""

from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.prefixes import checkpoints, reposts_within
from rumorray.corpus.schema import column
from rumorray.metrics.curves import HOURS, REPOSTS, THRESHOLDS, UNTIMED, Curves
from rumorray.models.contract import Detector
from rumorray.scoring.calibration import Calibration, probabilities
from rumorray.scoring.stop import StopRule
from rumorray.scoring.trace import Traces


def trace_curves(
    detector: Detector[Any, Any],
    calibration: Calibration | None,
    cascades: pa.Table,
    traces: Traces,
) -> Curves:
    calibrated = probabilities(calibration, traces.logits, traces.read)
    answers, rows = calibrated.argmax(axis=2), np.arange(len(cascades))[:, None]
    counted = np.searchsorted(checkpoints(REPOSTS[-1]), REPOSTS)

    rules = (StopRule(thresholds=[value] * calibrated.shape[2]) for value in THRESHOLDS)
    stops = np.stack([rule.decide(traces, calibrated) for rule in rules], axis=1)

    cuts = np.stack([reposts_within(cascades, 60 * hours) for hours in HOURS], axis=1)
    logits = traces.at(detector, cascades, rows[:, 0], cuts)
    timed = np.asarray(column(cascades, "time").is_valid())
    timed &= (reposts_within(cascades, np.inf) > 0) | (traces.reposts == 0)
    by_hours = probabilities(calibration, logits, cuts).argmax(axis=2)
    return Curves(
        by_reposts=answers.take(counted, axis=1, mode="clip"),
        by_hours=np.where(timed[:, None], by_hours, UNTIMED),
        by_threshold=answers[rows, stops],
        read_by_threshold=traces.read[rows, stops],
    )
