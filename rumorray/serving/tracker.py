"""Live cascades: store posts, score their cascades, and keep the verdicts. One thread does it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import orjson

from rumorray.scoring import live
from rumorray.scoring.scorer import Prediction
from rumorray.serving.judge import Judge
from rumorray.serving.posts import Post
from rumorray.serving.states import Cached, States
from rumorray.serving.store import cascades, intake
from rumorray.serving.store.cascades import Verdict
from rumorray.serving.store.database import Database
from rumorray.serving.store.intake import Change
from rumorray.serving.telemetry import Telemetry


@dataclass(frozen=True)
class Errand:
    """Posts to store, and further cascades whose verdict is wanted."""

    posts: Sequence[Post] = ()
    wanted: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    prediction: Prediction
    followed: live.Followed


class Tracker:
    def __init__(
        self, database: Database, judge: Callable[[], Judge], telemetry: Telemetry
    ) -> None:
        self._database, self._judge, self._telemetry = database, judge, telemetry
        self._states = States(judge().hosted, database, telemetry)

    def run(self, errands: Sequence[Errand]) -> list[dict[str, Standing]]:
        """For each errand, the cascades that it touched or wanted, as far as they exist."""
        posts = [post for errand in errands for post in errand.posts if not post.error]
        changes = intake.take(self._database, posts) if posts else {}
        if wanted := {name for errand in errands for name in errand.wanted} - changes.keys():
            with self._database.reading() as connection:
                found = cascades.find(connection, wanted)
            changes |= {name: Change(cascade, cascade.last) for name, cascade in found.items()}
        standings = self._score(changes.values(), judge := self._judge())
        # Upkeep has passed over these cascades if the model or a claim changed meanwhile.
        while judge.stamp != self._judge().stamp:
            same = [
                Change(replace(one.cascade, stamp=None), one.cascade.last)
                for one in changes.values()
            ]
            standings = self._score(same, judge := self._judge())
        named = ([*(post.root for post in one.posts), *one.wanted] for one in errands)
        return [{name: standings[name] for name in own if name in standings} for own in named]

    def _score(self, changes: Iterable[Change], judge: Judge) -> dict[str, Standing]:
        standings, verdicts, warned = {}, [], []
        if judge.hosted is not self._states.hosted:
            self._states = States(judge.hosted, self._database, self._telemetry)
        for cascade, cached in self._states.updated(changes):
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


def _alert(prediction: Prediction, cached: Cached) -> dict[str, Any] | None:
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
