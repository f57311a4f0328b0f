"""Following cascades as they grow. The verdict is the one that `Scorer.predict` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rumorray.corpus.prefixes import checkpoints
from rumorray.corpus.schema import column, milliseconds
from rumorray.ragged import Ints, offsets_of, owners_of, sizes_of
from rumorray.scoring.calibration import probabilities
from rumorray.scoring.scorer import Prediction, Scorer
from rumorray.scoring.trace import needed, needed_of_reposts

_EPOCH = datetime.fromtimestamp(0, UTC)


class Point(NamedTuple):
    """A cascade after so many reposts."""

    reposts: int
    probabilities: tuple[float, ...]
    milliseconds: float  # since 1970; NaN if unknown

    @property
    def time(self) -> datetime | None:
        return instant(self.milliseconds)


@dataclass(frozen=True)
class _Source:
    """What no repost changes."""

    id: str
    known: bool
    milliseconds: float
    utc_offset: int | None
    extras: dict[str, Any]


@dataclass(frozen=True)
class Followed:
    source: _Source
    state: Any  # the detector's
    at_source: tuple[float, ...] = ()  # its logits
    trace: tuple[Point, ...] = ()  # at the checkpoints; empty until `advance` has seen it
    now: Point = Point(0, (), np.nan)  # noqa: RUF009
    decision: Point | None = None
    warning: Point | None = None  # the first checkpoint whose triage was `warn`

    @property
    def utc_offset(self) -> int | None:
        return self.source.utc_offset

    def prediction(self, scorer: Scorer) -> Prediction:
        source, final, decision = self.source, np.array(self.now.probabilities), None
        if point := self.decision:
            then = np.array(point.probabilities)
            decision = scorer.decision(then, point.reposts, point.time, source.utc_offset)
        reposts = self.now.reposts
        return scorer.prediction(source.id, final, source.known, reposts, decision, final) | (
            source.extras
        )


def begin(scorer: Scorer, sources: pa.Table) -> list[Followed]:
    """Cascades whose reposts are all still to be given to `advance`, if they have any."""
    detector = scorer.detector
    visible = needed(sources, detector)
    fixed = zip(
        sources["id"].to_pylist(),
        detector.knows(visible).tolist(),
        milliseconds(column(sources, "time")).tolist(),
        sources["utc_offset"].to_pylist(),
        detector.extras(visible),
        strict=True,
    )
    states = detector.start(visible.drop_columns("reposts"))
    return [Followed(_Source(*one), state) for one, state in zip(fixed, states, strict=True)]


def advance(scorer: Scorer, cascades: Sequence[Followed], reposts: pa.ListArray) -> list[Followed]:
    """Each cascade after its next reposts, which must follow the earlier ones in order.

    Only a cascade that has just begun may come with none.
    """
    sizes = sizes_of(reposts)
    before = np.array([one.now.reposts for one in cascades])
    marks = _checkpoints(int((before + sizes).max()).bit_length())
    cuts = [_cuts(marks, one, size) for one, size in zip(cascades, sizes.tolist(), strict=True)]
    by_cascade, states = scorer.detector.advance(
        [one.state for one in cascades], needed_of_reposts(reposts, scorer.detector), cuts
    )

    counts = np.array(list(map(len, cuts)))
    owner, cut = owners_of(counts), np.concatenate(cuts)
    read, logits = before[owner] + cut, np.concatenate(by_cascade).astype(np.float64)
    calibrated = probabilities(scorer.calibration, logits, read)
    began = np.array([one.source.milliseconds for one in cascades])[owner]
    posted = np.append(np.nan, milliseconds(reposts.flatten().field("time")))
    times = np.where(cut > 0, posted[offsets_of(sizes)[owner] + cut], began)
    times = np.where(times < began, began, times)
    points = list(map(Point, read.tolist(), map(tuple, calibrated.tolist()), times.tolist()))
    at_mark, confident = (
        (marks[marks.searchsorted(read)] == read).tolist(),
        scorer.stop.is_confident(calibrated),
    )

    after, bounds = [], offsets_of(counts).tolist()
    for one, state, first, last in zip(cascades, states, bounds, bounds[1:], strict=False):
        at_source = one.at_source or tuple(logits[first].tolist())
        trace, decision, warning = one.trace, one.decision, one.warning
        for row in filter(at_mark.__getitem__, range(first, last)):
            trace += (points[row],)
            # As in `Traces.decidable`, a source without a known word is no evidence.
            decidable = one.source.known or tuple(logits[row].tolist()) != at_source
            if decision is None and decidable and confident[row]:
                decision = points[row]
            if warning is None and scorer.stop.triage(calibrated[row], one.source.known) == "warn":
                warning = points[row]
        after.append(
            Followed(one.source, state, at_source, trace, points[last - 1], decision, warning)
        )
    return after


def instant(milliseconds: float | None) -> datetime | None:
    if milliseconds is None or isnan(milliseconds):
        return None
    return _EPOCH + timedelta(milliseconds=milliseconds)


def _cuts(marks: Ints, cascade: Followed, size: int) -> Ints:
    """The checkpoints among these reposts, and their end."""
    before = cascade.now.reposts
    if size == 1 and cascade.trace:
        return np.ones(1, np.int64)
    inside = marks[(marks >= before + bool(cascade.trace)) & (marks < before + size)]
    return np.append(inside - before, size)


@cache
def _checkpoints(bits: int) -> Ints:
    return checkpoints(2**bits)
