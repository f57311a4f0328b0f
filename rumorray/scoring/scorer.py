"""One scorer for every detector: calibration, the stop rule and triage on top of its logits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.prefixes import prefixes, times_at
from rumorray.corpus.record import format_time
from rumorray.corpus.schema import column, milliseconds
from rumorray.metrics.curves import Curves
from rumorray.metrics.outcomes import Outcomes
from rumorray.models.backend import Backend
from rumorray.models.contract import Detector
from rumorray.ragged import Floats, Ints
from rumorray.scoring.calibration import Calibration, probabilities
from rumorray.scoring.curves import trace_curves
from rumorray.scoring.stop import UNDECIDED, StopRule
from rumorray.scoring.trace import Traces, logits_at, needed

Prediction = dict[str, Any]

_AFTER_DECISION = np.arange(0, 101, 10)  # where stability looks, in reposts


@dataclass(frozen=True)
class _Verdicts:
    traces: Traces
    decided: np.ndarray
    read: Ints  # at the decision, or else at the end; so are the next two
    at_decision: Floats
    times: pa.Array
    final: Floats


@dataclass(frozen=True)
class Scorer:
    """A fitted detector, with what validation chose for it."""

    model: str
    classes: list[str]
    detector: Detector[Any, Any]
    calibration: Calibration | None
    stop: StopRule

    @classmethod
    def fit(
        cls,
        model: str,
        classes: list[str],
        detector: Detector[Any, Any],
        validation: Corpus,
        backend: Backend,
    ) -> Self:
        trace = partial(_trace_shard, detector)
        traces = Traces.pool(list(backend.map_shards(trace, validation.shards, "Calibrating")))
        settings = detector.settings.stop
        calibration = Calibration.fit(traces, validation.labels)
        stop = StopRule(thresholds=[settings.lowest] * len(classes))
        if calibration:
            calibrated = probabilities(calibration, traces.logits, traces.read)
            stop = StopRule.fit(traces, calibrated, validation.labels, settings)
        return cls(model, classes, detector, calibration, stop)

    def predict(self, cascades: pa.Table, explain: bool = False) -> Iterator[Prediction]:
        verdicts = self._verdicts(cascades)
        offsets = column(cascades, "utc_offset").to_pylist()
        times = verdicts.times.to_pylist()
        explanations = explain and self.detector.explain(needed(cascades, self.detector.needs))
        for row, cascade_id in enumerate(column(cascades, "id").to_pylist()):
            final = verdicts.final[row]
            decision = {
                "label": self.classes[verdicts.at_decision[row].argmax()],
                "after_reposts": int(verdicts.read[row]),
                "time": format_time(times[row], offsets[row]),
            }
            yield {
                "id": cascade_id,
                "label": self.classes[final.argmax()],
                "probability": float(1 - final[0]),
                "probabilities": dict(zip(self.classes, final.tolist(), strict=True)),
                "triage": self.stop.triage(final, verdicts.traces.known[row]),
                "reposts_seen": int(verdicts.traces.reposts[row]),
                "model": self.model,
                "decision": decision if verdicts.decided[row] else None,
                **({"explanation": explanations[row]} if explanations else {}),
            }

    def outcomes(self, corpus: Corpus, backend: Backend) -> Outcomes:
        """Score labelled cascades, for the metrics."""
        return Outcomes.pool(backend.map_shards(self._shard_outcomes, corpus.shards, "Testing"))

    def outcomes_and_curves(self, corpus: Corpus, backend: Backend) -> tuple[Outcomes, Curves]:
        """As `outcomes`, with what a report plots."""
        parts = list(backend.map_shards(self._shard_curves, corpus.shards, "Testing"))
        return Outcomes.pool(one for one, _ in parts), Curves.pool(one for _, one in parts)

    def _verdicts(self, cascades: pa.Table) -> _Verdicts:
        traces = Traces.of(self.detector, cascades)
        calibrated = probabilities(self.calibration, traces.logits, traces.read)
        point = self.stop.decide(traces, calibrated)  # UNDECIDED indexes the last point, the end
        rows = np.arange(len(cascades))
        read = traces.read[rows, point]
        return _Verdicts(
            traces,
            decided=point != UNDECIDED,
            read=read,
            at_decision=calibrated[rows, point],
            times=times_at(cascades, read),
            final=calibrated[:, -1],
        )

    def _shard_outcomes(self, shard: Shard) -> Outcomes:
        cascades = shard.read()
        return self._outcomes(cascades, self._verdicts(cascades), shard.labels)

    def _shard_curves(self, shard: Shard) -> tuple[Outcomes, Curves]:
        cascades = shard.read()
        verdicts = self._verdicts(cascades)
        curves = trace_curves(self.detector, self.calibration, cascades, verdicts.traces)
        return self._outcomes(cascades, verdicts, shard.labels), curves

    def _outcomes(self, cascades: pa.Table, verdicts: _Verdicts, labels: Ints) -> Outcomes:
        delay = milliseconds(verdicts.times) - milliseconds(column(cascades, "time"))
        return Outcomes(
            labels=labels,
            reposts=verdicts.traces.reposts,
            decided=verdicts.decided,
            read=verdicts.read,
            at_decision=verdicts.at_decision,
            final=verdicts.final,
            minutes=np.where(verdicts.decided, delay / 60_000, np.nan),
            swing=self._swing(cascades, verdicts),
        )

    def _swing(self, cascades: pa.Table, verdicts: _Verdicts) -> Floats:
        """Σ |p − mean p| at 0, 10, …, 100 reposts after each decision, as far as there are any."""
        swing = np.full(len(cascades), np.nan)
        rows = np.flatnonzero(verdicts.decided)
        if len(rows):
            wanted = verdicts.read[rows, None] + _AFTER_DECISION
            cuts = np.minimum(wanted, verdicts.traces.reposts[rows, None])
            logits = logits_at(self.detector, prefixes(cascades.take(rows), cuts[:, -1]), cuts)
            benign = probabilities(self.calibration, logits, cuts)[..., 0]
            mean = benign.mean(axis=1, where=cuts == wanted, keepdims=True)
            swing[rows] = np.abs(benign - mean).sum(axis=1, where=cuts == wanted)
        return swing


def _trace_shard(detector: Detector[Any, Any], shard: Shard) -> Traces:
    return Traces.of(detector, shard.read())
