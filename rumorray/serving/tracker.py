"""Live cascades: store posts, bring each cascade's cached state up to date, and keep the verdict.

One thread owns a tracker. A state is used only as far as it agrees with the store, so it does
not matter which replica took which post.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from cachetools import LRUCache

from rumorray.corpus.schema import CASCADE, REPOST
from rumorray.models.prefix import PrefixDetector
from rumorray.ragged import nest, pack
from rumorray.scoring import live
from rumorray.scoring.scorer import Prediction
from rumorray.serving.hosting import Hosted
from rumorray.serving.judge import Judge, KnownClaims
from rumorray.serving.posts import Body, Post, order_of
from rumorray.serving.store import cascades, intake
from rumorray.serving.store.cascades import Cascade, Verdict
from rumorray.serving.store.database import Database
from rumorray.serving.store.intake import Change
from rumorray.serving.telemetry import Telemetry

# The cache is measured in reposts, each about 150 bytes of state. A cascade costs some by itself,
# and an incremental model's state stops growing.
_ROOM, _OF_A_CASCADE, _MOST_OF_ONE = 1_000_000, 40, 5000
_POSTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Errand:
    """Posts to store, and further cascades whose verdict is wanted."""

    posts: Sequence[Post] = ()
    wanted: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    prediction: Prediction
    followed: live.Followed


@dataclass(slots=True)
class _Cached:
    followed: live.Followed
    last: int = 0  # with `removed`, the state of the store that it has read
    removed: int = 0
    newest: tuple[Any, ...] = ()  # the place in the order of its latest repost
    claims: KnownClaims | None = None
    additions: dict[str, Any] = field(default_factory=dict)  # what those claims say
    alerted: bool = False


class Tracker:
    def __init__(
        self, database: Database, judge: Callable[[], Judge], telemetry: Telemetry
    ) -> None:
        self._database, self._judge, self._telemetry = database, judge, telemetry
        self._cache: LRUCache[int, _Cached] = LRUCache(_ROOM, self._size)
        self._hosted: Hosted = judge().hosted

    def run(self, errands: Sequence[Errand]) -> list[dict[str, Standing]]:
        """For each errand, the cascades that it touched or wanted, as far as they exist."""
        posts = [post for errand in errands for post in errand.posts if not post.error]
        changes = intake.take(self._database, posts) if posts else {}
        if wanted := {name for errand in errands for name in errand.wanted} - changes.keys():
            with self._database.reading() as connection:
                found = cascades.find(connection, wanted)
            changes |= {name: Change(cascade, cascade.last) for name, cascade in found.items()}
        standings = self._score(changes.values())
        named = ([*(post.root for post in one.posts), *one.wanted] for one in errands)
        return [{name: standings[name] for name in own if name in standings} for own in named]

    def _score(self, changes: Iterable[Change]) -> dict[str, Standing]:
        judge, standings, verdicts, warned = self._judge(), {}, [], []
        if judge.hosted is not self._hosted:
            self._cache.clear()
            self._hosted = judge.hosted
        for cascade, cached in self._updated(changes):
            if cached.claims is not judge.claims:
                text = orjson.loads(cascade.source).get("text")
                cached.claims, cached.additions = judge.claims, judge.claims.additions(text)
            prediction = cached.followed.prediction(judge.hosted.scorer) | cached.additions
            prediction["version"] = judge.hosted.version
            standings[cascade.id] = Standing(prediction, cached.followed)
            if cascade.stamp != judge.stamp:
                alert = None if cached.alerted else _alert(prediction, cached)
                risk = 1 if "triage" in cached.additions else prediction["probability"]
                verdicts.append(Verdict(cascade, judge.stamp, prediction, risk, alert))
                warned += [cached] * bool(alert)
        if verdicts:
            self._telemetry.alerts.inc(cascades.keep(self._database, verdicts))
        for cached in warned:
            cached.alerted = True
        return standings

    def _updated(self, changes: Iterable[Change]) -> Iterator[tuple[Cascade, _Cached]]:
        behind = []
        for change in changes:
            cached, unread = self._unread(change)
            if cached and not unread:
                yield change.cascade, cached
            else:
                behind.append((change.cascade, cached, unread))
        sizes = np.array([1 + len(unread) for _, _, unread in behind], np.int64)
        for some in pack(sizes, _POSTS_AT_ONCE, len(behind)):
            yield from self._advanced(behind[some])

    def _unread(self, change: Change) -> tuple[_Cached | None, list[Body]]:
        """A state to go on from and the reposts after it; or None and all of the reposts."""
        cached = self._cache.get(change.cascade.number)
        if cached and cached.removed == change.cascade.removed:
            unread = self._after(change, cached.last)
            if not unread or order_of(unread[0]) >= cached.newest:
                return cached, unread
        self._telemetry.replays.inc(change.since > 0)
        return None, self._after(change, 0)

    def _after(self, change: Change, arrival: int) -> list[Body]:
        if arrival == change.since:
            return sorted(change.gained, key=order_of)
        with self._database.reading() as connection:
            return sorted(cascades.reposts_of(connection, change.cascade, arrival), key=order_of)

    def _advanced(
        self, behind: Sequence[tuple[Cascade, _Cached | None, list[Body]]]
    ) -> Iterator[tuple[Cascade, _Cached]]:
        scorer = self._hosted.scorer
        cold = [orjson.loads(one.source) | {"reposts": []} for one, was, _ in behind if not was]
        begun = iter(live.begin(scorer, pa.Table.from_pylist(cold, CASCADE)) if cold else ())
        states = [was or _Cached(next(begun)) for _, was, _ in behind]
        reposts = nest(
            pa.array([post for _, _, unread in behind for post in unread], REPOST),
            np.array([len(unread) for _, _, unread in behind]),
        )
        advanced = live.advance(scorer, [cached.followed for cached in states], reposts)
        for (cascade, _, unread), cached, followed in zip(behind, states, advanced, strict=True):
            cached.followed, cached.last, cached.removed = followed, cascade.last, cascade.removed
            cached.newest = order_of(unread[-1]) if unread else ()
            self._cache[cascade.number] = cached
            yield cascade, cached

    def _size(self, cached: _Cached) -> int:
        keeps_prefix = isinstance(self._hosted.scorer.detector, PrefixDetector)
        most = _ROOM // 2 if keeps_prefix else _MOST_OF_ONE
        return _OF_A_CASCADE + min(cached.followed.now.reposts, most)


def _alert(prediction: Prediction, cached: _Cached) -> dict[str, Any] | None:
    """If the cascade is at `warn` now, or was at a checkpoint that a list of posts leapt over."""
    point = cached.followed.warning or cached.followed.now
    if not cached.followed.warning and prediction["triage"] != "warn":
        return None
    claim = prediction["matched_claim"] if "triage" in cached.additions else None
    return {
        "raised": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "after_reposts": point.reposts,
        "probability": 1 - point.probabilities[0],
        "claim": claim and claim["id"],
        "model": prediction["model"],
        "version": prediction["version"],
    }
