"""One scorer for every detector: calibration, the stop rule and triage on top of its logits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.prefixes import times_at
from rumorray.corpus.record import format_time
from rumorray.corpus.schema import column, milliseconds
from rumorray.metrics.curves import Curves
from rumorray.metrics.outcomes import Outcomes
from rumorray.models.backend import Backend
from rumorray.models.contract import Detector, Explanation
from rumorray.ragged import Floats, Ints
from rumorray.scoring.budget import claims_of
from rumorray.scoring.calibration import Calibration, at_share, probabilities
from rumorray.scoring.curves import trace_curves
from rumorray.scoring.stop import UNDECIDED, StopRule
from rumorray.scoring.trace import Traces, needed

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
    at_source: Floats


@dataclass(frozen=True)
class Scorer:
    """A fitted detector, with what validation chose for it."""

    model: str
    classes: list[str]
    detector: Detector[Any, Any]
    calibration: Calibration | None
    stop: StopRule
    rumor_share: float = 0.5  # at which the probabilities hold

    @classmethod
    def fit(
        cls,
        model: str,
        classes: list[str],
        detector: Detector[Any, Any],
        validation: Corpus,
        backend: Backend,
        train_labels: Ints | None = None,
    ) -> Self:
        trace = partial(_trace_shard, detector)
        traces = Traces.pool(list(backend.map_shards(trace, validation.shards, "Calibrating")))
        labels = validation.labels
        calibration = Calibration.fit(traces, labels)
        calibrated = probabilities(calibration, traces.logits, traces.read)
        settings = detector.settings.stop
        claims = claims_of(settings, validation)
        stop = StopRule.fit(traces, calibrated, labels, settings, bool(calibration), claims)
        # Calibration tunes the probabilities to validation's share of rumors.
        learnt_on = labels if calibration or train_labels is None else train_labels
        return cls(model, classes, detector, calibration, stop, float(np.mean(learnt_on > 0)))

    def predict(
        self, cascades: pa.Table, explain: bool = False, rumor_share: float | None = None
    ) -> Iterator[Prediction]:
        """`rumor_share` changes the probabilities shown, and no label, triage or decision."""
        verdicts = self._verdicts(cascades)
        offsets = column(cascades, "utc_offset").to_pylist()
        times = verdicts.times.to_pylist()
        shown = (
            at_share(verdicts.final, self.rumor_share, rumor_share)
            if rumor_share is not None
            else verdicts.final
        )
        explanations = explain and self._explain(cascades, shown)
        extras = self.detector.extras(needed(cascades, self.detector))
        for row, cascade_id in enumerate(column(cascades, "id").to_pylist()):
            decision = self.decision(
                verdicts.at_decision[row], verdicts.read[row], times[row], offsets[row]
            )
            prediction = self.prediction(
                cascade_id,
                verdicts.final[row],
                verdicts.traces.known[row],
                verdicts.traces.reposts[row],
                decision if verdicts.decided[row] else None,
                shown[row],
            )
            explained = {"explanation": explanations[row]} if explanations else {}
            yield prediction | extras[row] | explained

    def prediction(
        self,
        cascade_id: str,
        final: Floats,
        known: bool,
        reposts: int,
        decision: dict[str, Any] | None,
        shown: Floats,
    ) -> Prediction:
        return {
            "id": cascade_id,
            "label": self.classes[final.argmax()],
            "probability": float(1 - shown[0]),
            "probabilities": dict(zip(self.classes, shown.tolist(), strict=True)),
            "triage": self.stop.triage(final, known),
            "reposts_seen": int(reposts),
            "model": self.model,
            "decision": decision,
        }

    def decision(
        self, then: Floats, read: int, time: datetime | None, utc_offset: int | None
    ) -> dict[str, Any]:
        label = self.classes[then.argmax()]
        return {"label": label, "after_reposts": int(read), "time": format_time(time, utc_offset)}

    def outcomes(self, corpus: Corpus, backend: Backend) -> Outcomes:
        """Score labelled cascades, for the metrics."""
        return Outcomes.pool(backend.map_shards(self._shard_outcomes, corpus.shards, "Testing"))

    def outcomes_and_curves(self, corpus: Corpus, backend: Backend) -> tuple[Outcomes, Curves]:
        """As `outcomes`, with what a report plots."""
        parts = list(backend.map_shards(self._shard_curves, corpus.shards, "Testing"))
        return Outcomes.pool(one for one, _ in parts), Curves.pool(one for _, one in parts)

    def triage_bands(self, corpus: Corpus, outcomes: Outcomes) -> dict[str, dict[str, Any]]:
        """How many cascades end in each band, and how often their top class is then right."""
        known = np.concatenate(
            [self.detector.knows(self._visible(shard)) for shard in corpus.shards]
        )
        bands = np.array(list(map(self.stop.triage, outcomes.final, known)))
        right = outcomes.final.argmax(axis=1) == outcomes.labels
        return {band: _share(right[bands == band]) for band in ("warn", "uncertain", "track")}

    def topic_accuracy(self, corpus: Corpus) -> dict[str, Any] | None:
        """Over the cascades that have a topic. None unless the detector names some."""
        given = corpus.read(["topic"])["topic"].to_pylist()
        if not any(given):
            return None
        extras = (
            one for shard in corpus.shards for one in self.detector.extras(self._visible(shard))
        )
        named = [one.get("topic") for one in extras]
        right = [one == other for one, other in zip(named, given, strict=True) if other]
        return _share(np.array(right)) if any(named) else None

    def _visible(self, shard: Shard) -> pa.Table:
        return needed(shard.read(), self.detector)

    def _explain(self, cascades: pa.Table, shown: Floats) -> list[Explanation]:
        """What the detector gives, with classes named, and what its weights leave of the odds."""
        explanations = self.detector.explain(needed(cascades, self.detector))
        for explanation, (benign, *others) in zip(
            explanations, np.log(shown + 1e-300), strict=True
        ):
            if "evidence" in explanation:
                weighed = sum(kind["weight"] for kind in explanation["evidence"].values())
                explanation["baseline"] = float(max(others) - benign - weighed)
            for post in explanation.get("similar", ()):
                post["label"] = self.classes[post["label"]]
        return explanations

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
            at_source=calibrated[:, 0],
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
            at_source=verdicts.at_source,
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
            logits = verdicts.traces.at(self.detector, cascades, rows, cuts)
            benign = probabilities(self.calibration, logits, cuts)[..., 0]
            mean = benign.mean(axis=1, where=cuts == wanted, keepdims=True)
            swing[rows] = np.abs(benign - mean).sum(axis=1, where=cuts == wanted)
        return swing


def _share(right: np.ndarray) -> dict[str, Any]:
    return {"cascades": len(right), "accuracy": float(right.mean()) if len(right) else None}


def _trace_shard(detector: Detector[Any, Any], shard: Shard) -> Traces:
    return Traces.of(detector, shard.read())
