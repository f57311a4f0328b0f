"""Stored cascades: reading them, keeping their verdicts, and deleting them."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import orjson
from sqlalchemy import Connection, bindparam, delete, select, update

from rumorray.serving.errors import NotFoundError
from rumorray.serving.posts import Body, is_id
from rumorray.serving.store.database import Database, in_chunks
from rumorray.serving.store.growth import priority
from rumorray.serving.store.schema import alerts, cascades, held, reposts

_AT_ONCE = 200  # cascades that one transaction of upkeep changes


@dataclass(slots=True)
class Cascade:
    """A row of `cascades`, as far as scoring needs it."""

    number: int
    id: str
    source: bytes
    last: int
    reposts: int
    removed: int
    heat: float
    stamp: str | None


@dataclass(frozen=True, slots=True)
class Verdict:
    cascade: Cascade
    stamp: str
    prediction: dict[str, Any]
    risk: float
    alert: dict[str, Any] | None  # raised only if the cascade has had none


_COLUMNS = select(*(cascades.c[field.name] for field in fields(Cascade)))
_BY_ID = _COLUMNS.where(cascades.c.id.in_(bindparam("ids", expanding=True)))
_BODIES = (
    select(reposts.c.body)
    .where(reposts.c.cascade == bindparam("number"), reposts.c.body.is_not(None))
    .where(reposts.c.arrival > bindparam("after"), reposts.c.arrival <= bindparam("last"))
    .order_by(reposts.c.arrival)
)
# If posts came meanwhile, whoever stored them writes the verdict.
_KEEP = update(cascades).where(
    cascades.c.number == bindparam("of"),
    cascades.c.last == bindparam("at_last"),
    cascades.c.removed == bindparam("at_removed"),
)


def find(connection: Connection, ids: Iterable[str]) -> dict[str, Cascade]:
    chunks = in_chunks(filter(is_id, ids))
    rows = (row for chunk in chunks for row in connection.execute(_BY_ID, {"ids": chunk}).all())
    return {row[1]: Cascade(*row) for row in rows}


def require(connection: Connection, name: str) -> Cascade:
    if not (found := find(connection, [name])):
        raise NotFoundError(f"id: there is no cascade {name[:256]!r}.")
    return found[name]


def reposts_of(connection: Connection, cascade: Cascade, after: int = 0) -> list[Body]:
    """Those that came after an arrival, in the order in which they came."""
    chosen = {"number": cascade.number, "after": after, "last": cascade.last}
    return list(map(orjson.loads, connection.execute(_BODIES, chosen).scalars().all()))


def keep(database: Database, verdicts: Sequence[Verdict]) -> int:
    """Store verdicts and raise their alerts, in one step. Gives the number of new alerts."""
    rows = [
        {
            "of": one.cascade.number,
            "at_last": one.cascade.last,
            "at_removed": one.cascade.removed,
            "stamp": one.stamp,
            "prediction": orjson.dumps(one.prediction),
            "triage": one.prediction["triage"],
            "priority": priority(one.risk, one.cascade.heat),
        }
        for one in verdicts
    ]
    raised = {one.cascade.id: one.alert for one in verdicts if one.alert}
    with database.writing(durable=bool(raised)) as connection:  # a verdict can be found again
        connection.execute(_KEEP, rows)
        for chunk in list(in_chunks(raised)):
            for name in connection.scalars(
                select(alerts.c.cascade).where(alerts.c.cascade.in_(chunk))
            ):
                del raised[name]
        if raised:
            new = [{"cascade": name, "body": orjson.dumps(body)} for name, body in raised.items()]
            connection.execute(alerts.insert(), new)
    return len(raised)


def unscored(database: Database, quiet_for: float) -> list[str]:
    """Some cascades whose verdict is out of date, and which no request is about to score."""
    left = (cascades.c.stamp.is_(None)) & (cascades.c.touched <= time.time() - quiet_for)
    newest = select(cascades.c.id).where(left).order_by(cascades.c.number.desc())
    with database.reading() as connection:
        return list(connection.scalars(newest.limit(_AT_ONCE)))


def outdate(database: Database, stamp: str, within: float) -> None:
    """Have the recently active cascades scored again, unless they already bear this stamp."""
    active = (cascades.c.stamp != stamp) & (cascades.c.touched > time.time() - within)
    with database.writing() as connection:
        connection.execute(update(cascades).where(active).values(stamp=None))


def give_up(database: Database, name: str) -> None:
    """Leave a cascade that cannot be scored alone, until it or the model changes."""
    with database.writing() as connection:
        connection.execute(update(cascades).where(cascades.c.id == name).values(stamp="failed"))


def remove(database: Database, name: str) -> None:
    """Delete a cascade; or, if it has not begun, the posts that wait for it."""
    with database.writing() as connection:
        waiting = delete(held).where(held.c.awaits == name)
        if not (is_id(name) and connection.execute(waiting).rowcount):
            _remove(connection, [require(connection, name).number])


def remove_repost(database: Database, name: str, repost: str) -> None:
    with database.writing() as connection:
        number = require(connection, name).number
        chosen = (reposts.c.cascade == number) & (reposts.c.key == repost)
        erase = update(reposts).where(chosen, reposts.c.body.is_not(None)).values(body=None)
        if not (is_id(repost) and connection.execute(erase).rowcount):
            raise NotFoundError(f"repost: the cascade has no repost {repost[:256]!r}.")
        counts = {"reposts": cascades.c.reposts - 1, "removed": cascades.c.removed + 1}
        its_row = update(cascades).where(cascades.c.number == number)
        connection.execute(its_row.values(**counts, stamp=None))


def expire(database: Database, quiet_for: float) -> None:
    """Delete the cascades that have no review and have had no post for so many seconds."""
    old = (cascades.c.touched < time.time() - quiet_for) & cascades.c.review.is_(None)
    with database.reading() as connection:
        numbers = connection.scalars(select(cascades.c.number).where(old)).all()
    for start in range(0, len(numbers), _AT_ONCE):
        some = cascades.c.number.in_(numbers[start : start + _AT_ONCE])
        with database.writing() as connection:
            _remove(
                connection, connection.scalars(select(cascades.c.number).where(some, old)).all()
            )


def expire_held(database: Database, held_for: float) -> int:
    with database.writing() as connection:
        old = delete(held).where(held.c.received < time.time() - held_for)
        return connection.execute(old).rowcount


def _remove(connection: Connection, numbers: Sequence[int]) -> None:
    connection.execute(delete(reposts).where(reposts.c.cascade.in_(numbers)))
    connection.execute(delete(cascades).where(cascades.c.number.in_(numbers)))
