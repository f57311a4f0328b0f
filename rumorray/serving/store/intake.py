"""Storing a mixed list of posts: finding each one's cascade, or holding it until that comes."""

import random
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import orjson
from sqlalchemy import BindParameter, Connection, bindparam, delete, func, select, update

from rumorray import limits
from rumorray.serving.posts import Body, Post, is_copy
from rumorray.serving.store.cascades import Cascade, find
from rumorray.serving.store.database import Database, in_chunks
from rumorray.serving.store.growth import heat_of, heated
from rumorray.serving.store.schema import cascades, held, reposts

_KEYS: BindParameter[str] = bindparam("keys", expanding=True)
_HOMES = (
    select(reposts.c.key, func.min(cascades.c.id), func.max(cascades.c.id))
    .join_from(reposts, cascades, reposts.c.cascade == cascades.c.number)
    .where(reposts.c.key.in_(_KEYS))
    .group_by(reposts.c.key)
)
_ANY_HELD = select(held.c.number).limit(1)
_WAITING = select(held.c.awaits, held.c.key).where(held.c.awaits.in_(_KEYS))
_AWAITING = held.c.awaits.in_(_KEYS) & (held.c.by_root == bindparam("rooted"))
_RELEASE = (
    delete(held).where(_AWAITING).returning(held.c.number, held.c.awaits, held.c.key, held.c.body)
)
_GROW = update(cascades).where(cascades.c.number == bindparam("of"))


@dataclass
class Change:
    """A cascade as it now stands, and the reposts that it gained after the arrival `since`."""

    cascade: Cascade
    since: int
    gained: list[Body] = field(default_factory=list)


def take(database: Database, posts: Sequence[Post]) -> dict[str, Change]:
    """Give each post its status, in one transaction. Gives the cascades that they belong to."""
    with database.writing() as connection:
        return _Intake(database, connection).take(posts)


class _Intake:
    def __init__(self, database: Database, connection: Connection) -> None:
        self.database, self.connection, self.now = database, connection, time.time()
        self.known: dict[str, Cascade] = {}

    def take(self, posts: Sequence[Post]) -> dict[str, Change]:
        self._learn(post.root or post.body["parent"] for post in posts)
        begun = self._begin([post for post in posts if post.is_source])
        given = [post for post in posts if not post.is_source]
        released = self._resolve(given, begun)
        waiting = [post for post in given if post.root not in self.known and not post.error]
        self._hold([post for post in waiting if post.may_wait])
        placed = [post for post in (*released, *posts) if post.root in self.known]
        changes = {
            cascade.id: Change(cascade, cascade.last)
            for cascade in (self.known[str(post.root)] for post in placed)
        }
        self._append([post for post in placed if not post.is_source], changes)
        return changes

    def _learn(self, ids: Iterable[str]) -> None:
        self.known |= find(self.connection, set(ids) - self.known.keys())

    def _begin(self, sources: Sequence[Post]) -> list[str]:
        new: dict[str, Post] = {}
        for post in sources:
            is_new = post.key not in self.known and new.setdefault(post.key, post) is post
            post.status = "stored" if is_new else "duplicate"
        blank = {"last": 0, "reposts": 0, "removed": 0, "heat": heat_of(1, self.now)}
        rows = [
            {"id": key, "source": orjson.dumps(post.body), "lot": random.random(), **blank}
            for key, post in new.items()
        ]
        if rows:
            self.connection.execute(cascades.insert().values(touched=self.now), rows)
            self._learn(new)
        return list(new)

    def _resolve(self, posts: Sequence[Post], begun: list[str]) -> list[Post]:
        """Set the root of each post that knows only a parent, if its ancestors lead to one.

        Gives the held posts whose wait is over, in the order in which they came.
        """
        children: dict[str, list[Post]] = defaultdict(list)
        for post in posts:
            if not post.root:
                children[post.body["parent"]].append(post)
        holding = self.connection.scalar(_ANY_HELD) is not None
        if not (children or holding):
            return []

        released = self._release(begun, by_root=True) if holding else {}
        for post, root in released.values():
            post.root = root
        rooted = [*(post for post, _ in released.values()), *posts]
        homes = self._homes(children, [post for post in rooted if post.root in self.known])
        homes |= {name: {name} for name in self.known}  # a source's id comes first
        while homes:  # one generation at a time
            certain = [key for key, roots in homes.items() if len(roots) == 1]
            freed = self._release(certain, by_root=False) if holding else {}
            for post, parent in freed.values():
                children[parent].append(post)
            released |= freed
            found: dict[str, set[str]] = defaultdict(set)
            for key, roots in homes.items():
                for post in children.pop(key, ()):
                    if len(roots) > 1:
                        post.reject(
                            "parent: several cascades have a repost of this id. Add `root`."
                        )
                    else:
                        [post.root] = roots
                        found[post.key] |= roots
            homes = found
        return [released[number][0] for number in sorted(released)]

    def _homes(self, wanted: Iterable[str], arriving: Sequence[Post]) -> dict[str, set[str]]:
        """The cascades that have a repost of each id, among those stored and those arriving."""
        homes: dict[str, set[str]] = defaultdict(set)
        for post in arriving:
            homes[post.key].add(str(post.root))
        for chunk in in_chunks(wanted):
            for key, *roots in self.connection.execute(_HOMES, {"keys": chunk}):
                homes[key].update(roots)
        stored = {root for roots in homes.values() for root in roots}
        self._learn(stored)
        return homes

    def _release(self, ids: Iterable[str], by_root: bool) -> dict[int, tuple[Post, str]]:
        return {
            number: (Post(key, orjson.loads(body)), awaited)
            for chunk in in_chunks(ids)
            for number, awaited, key, body in self.connection.execute(
                _RELEASE, {"keys": chunk, "rooted": by_root}
            )
        }

    def _hold(self, posts: Sequence[Post]) -> None:
        if not posts:
            return
        most = limits.HELD.value
        rows: list[dict[str, object]] = []
        total = self.connection.execute(select(func.count()).select_from(held)).scalar_one()
        awaited = {post: post.root or post.body["parent"] for post in posts}
        waiting: dict[str, set[str]] = defaultdict(set)
        for chunk in in_chunks(set(awaited.values())):
            for awaits, key in self.connection.execute(_WAITING, {"keys": chunk}):
                waiting[awaits].add(key)
        for post, awaits in awaited.items():
            post.status, others = "held", waiting[awaits]
            if post.key in others:
                continue
            # The reposts of one deleted cascade must not take every place.
            if total + len(rows) >= most or len(others) >= max(most // 10, 1):
                post.reject(
                    f"root: {awaits!r} has not come, and too many posts wait already. Send the "
                    f"source first, or raise {limits.HELD.variable}."
                )
            else:
                others.add(post.key)
                row = {"awaits": awaits, "by_root": bool(post.root), "key": post.key}
                rows.append(row | {"body": orjson.dumps(post.body)})
        if rows:
            self.connection.execute(held.insert().values(received=self.now), rows)

    def _append(self, posts: Sequence[Post], changes: dict[str, Change]) -> None:
        most, rows, offered = limits.REPOSTS.value, [], {}
        for post in posts:
            change = changes[str(post.root)]
            cascade, post.status = change.cascade, "duplicate"
            if cascade.reposts + cascade.last - change.since >= most:
                post.reject(limits.REPOSTS.refusal("root: the cascade"))
            elif (cascade.number, post.key) not in offered and not (
                post.key == cascade.id and is_copy(post.body, orjson.loads(cascade.source))
            ):
                cascade.last += 1
                offered[cascade.number, post.key] = post, change
                row = {"cascade": cascade.number, "arrival": cascade.last, "key": post.key}
                rows.append(row | {"body": orjson.dumps(post.body)})
        if not rows:
            return
        add = self.database.insert(reposts).on_conflict_do_nothing()
        added = self.connection.execute(add.returning(reposts.c.cascade, reposts.c.key), rows)
        new = set(map(tuple, added.all()))
        for place, (post, change) in offered.items():
            if place in new:
                post.status = "stored"
                change.gained.append(post.body)
        self._count(changes.values())

    def _count(self, changes: Iterable[Change]) -> None:
        rows = []
        for change in changes:
            cascade = change.cascade
            if not change.gained:
                cascade.last = change.since
                continue
            cascade.reposts += len(change.gained)
            cascade.heat, cascade.stamp = heated(cascade.heat, len(change.gained), self.now), None
            counts = {"last": cascade.last, "reposts": cascade.reposts, "heat": cascade.heat}
            rows.append({"of": cascade.number, **counts, "touched": self.now, "stamp": None})
        if rows:
            self.connection.execute(_GROW, rows)
