"""One model's state for each recent cascade: a cache, brought up to date from the store.

A state is used only as far as it agrees with the store, so it does not matter which replica took
which post.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from cachetools import LRUCache

from rumorray.corpus.schema import CASCADE, REPOST
from rumorray.models.prefix import PrefixDetector
from rumorray.ragged import nest, pack
from rumorray.scoring import live
from rumorray.serving.hosting import Hosted
from rumorray.serving.judge import KnownClaims
from rumorray.serving.posts import Body, order_of
from rumorray.serving.store.cascades import Cascade, reposts_of
from rumorray.serving.store.database import Database
from rumorray.serving.store.intake import Change
from rumorray.serving.telemetry import Telemetry

# The cache is measured in reposts, each about 150 bytes of state. A cascade costs some by itself,
# a kept repost costs more, and an incremental model's state stops growing.
_ROOM, _OF_A_CASCADE, _OF_A_KEPT_REPOST, _MOST_OF_ONE = 1_000_000, 40, 6, 5000
_POSTS_AT_ONCE = 20_000
_REWIND, _LONGEST_TAIL = 100, 400

Order = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class _Anchor:
    """An earlier state and the reposts since. Where one repost came late, others will."""

    followed: live.Followed
    newest: Order
    tail: list[Body]


@dataclass(slots=True)
class Cached:
    followed: live.Followed
    newest: Order = ()  # the place of its latest repost
    anchor: _Anchor | None = None
    last: int = 0  # with `removed`, the state of the store that it has read
    removed: int = 0
    claims: KnownClaims | None = None
    additions: dict[str, Any] = field(default_factory=dict)  # what those claims say
    alerted: bool = False


# A cascade, the state to go on from or None, and the reposts after that state, in order.
_Step = tuple[Cascade, Cached | None, list[Body]]


class States:
    def __init__(self, hosted: Hosted, database: Database, telemetry: Telemetry) -> None:
        self.hosted, self._database, self._telemetry = hosted, database, telemetry
        self._cache: LRUCache[int, Cached] = LRUCache(_ROOM, self._size)

    def updated(self, changes: Iterable[Change]) -> Iterator[tuple[Cascade, Cached]]:
        steps = []
        for cascade, cached, unread in map(self._step, changes):
            if cached and not unread:
                yield cascade, cached
            else:
                steps.append((cascade, cached, unread))
        sizes = np.array([1 + len(unread) for _, _, unread in steps], np.int64)
        for some in pack(sizes, _POSTS_AT_ONCE, len(steps)):
            for (cascade, _, _), cached in zip(steps[some], self._take(steps[some]), strict=True):
                cached.last, cached.removed = cascade.last, cascade.removed
                self._cache[cascade.number] = cached
                yield cascade, cached

    def _step(self, change: Change) -> _Step:
        cascade, cached = change.cascade, self._cache.get(change.cascade.number)
        if not cached or cached.removed != cascade.removed:
            return cascade, None, self._after(change, 0)
        unread = self._after(change, cached.last)
        if not unread or order_of(unread[0]) >= cached.newest:
            return cascade, cached, unread
        if (anchor := cached.anchor) and order_of(unread[0]) >= anchor.newest:
            since = sorted(anchor.tail + unread, key=order_of)
            return self._anchored(cascade, Cached(anchor.followed, anchor.newest), since)
        return self._anchored(cascade, None, self._after(change, 0))

    def _anchored(self, cascade: Cascade, start: Cached | None, reposts: list[Body]) -> _Step:
        """The step of the last reposts alone, from a state that is kept for the next late one."""
        if settled := reposts[:-_REWIND]:
            [start] = self._take([(cascade, start, settled)])
        if start:
            start.anchor = _Anchor(start.followed, start.newest, [])
        return cascade, start, reposts[-_REWIND:]

    def _after(self, change: Change, arrival: int) -> list[Body]:
        if arrival == change.since:
            return sorted(change.gained, key=order_of)
        self._telemetry.replays.inc(arrival == 0)
        with self._database.reading() as connection:
            return sorted(reposts_of(connection, change.cascade, arrival), key=order_of)

    def _take(self, steps: Sequence[_Step]) -> list[Cached]:
        scorer = self.hosted.scorer
        cold = [orjson.loads(one.source) | {"reposts": []} for one, was, _ in steps if not was]
        begun = iter(live.begin(scorer, pa.Table.from_pylist(cold, CASCADE)) if cold else ())
        states = [was or Cached(next(begun)) for _, was, _ in steps]
        reposts = nest(
            pa.array([post for _, _, unread in steps for post in unread], REPOST),
            np.array([len(unread) for _, _, unread in steps]),
        )
        advanced = live.advance(scorer, [cached.followed for cached in states], reposts)
        for (_, _, unread), cached, followed in zip(steps, states, advanced, strict=True):
            cached.followed, cached.newest = followed, order_of(unread[-1]) if unread else ()
            if anchor := cached.anchor:
                anchor.tail.extend(unread)
                cached.anchor = anchor if len(anchor.tail) <= _LONGEST_TAIL else None
        return states

    def _size(self, cached: Cached) -> int:
        keeps_prefix = isinstance(self.hosted.scorer.detector, PrefixDetector)
        own = min(cached.followed.now.reposts, _ROOM // 3 if keeps_prefix else _MOST_OF_ONE)
        anchored = own + _OF_A_KEPT_REPOST * len(cached.anchor.tail) if cached.anchor else 0
        return _OF_A_CASCADE + own + anchored
