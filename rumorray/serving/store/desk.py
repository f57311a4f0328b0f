"""What reviewers and clients read: lists of cascades, the queue, reviews and alerts."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, Row, select, update

from rumorray.corpus.arrange import arrange
from rumorray.corpus.record import format_time
from rumorray.corpus.schema import CASCADE
from rumorray.scoring.live import instant
from rumorray.serving.store.cascades import Cascade, find, reposts_of, require
from rumorray.serving.store.database import Database
from rumorray.serving.store.growth import posts_an_hour
from rumorray.serving.store.schema import alerts, cascades

Entry = dict[str, Any]

_SPOT_CHECK_EVERY = 8  # places in the queue
_SHOWN = select(*cascades.c["source", "prediction", "heat", "review"])
_SCORED = _SHOWN.where(cascades.c.triage.is_not(None))


def listed(
    database: Database, triage: str | None, reviewed: bool | None, limit: int, offset: int
) -> list[Entry]:
    """By falling priority."""
    wanted: list[ColumnElement[bool]] = [cascades.c.triage == triage] if triage else []
    if reviewed is not None:
        wanted.append(cascades.c.review.is_not(None) if reviewed else cascades.c.review.is_(None))
    ordered = _SCORED.where(*wanted).order_by(cascades.c.priority.desc(), cascades.c.number.desc())
    with database.reading() as connection:
        return list(map(_entry, connection.execute(ordered.limit(limit).offset(offset))))


def queue(database: Database, limit: int) -> list[Entry]:
    """Unreviewed warnings, with some unflagged cascades among them that were drawn by lot.

    Without those, reviews would only ever show what the model already suspects.
    """
    unflagged = _SCORED.where(cascades.c.triage != "warn", cascades.c.review.is_(None))
    with database.reading() as connection:
        drawn = unflagged.order_by(cascades.c.lot).limit(limit // _SPOT_CHECK_EVERY)
        checks = [_entry(row) | {"spot_check": True} for row in connection.execute(drawn)]
    flagged = listed(database, "warn", False, limit - len(checks), 0)
    entries = [entry | {"spot_check": False} for entry in flagged]
    for number, entry in enumerate(checks[: max(2, len(flagged) // (_SPOT_CHECK_EVERY - 1))], 1):
        entries.insert(number * _SPOT_CHECK_EVERY - _SPOT_CHECK_EVERY // 2, entry)
    return entries


def about(database: Database, name: str) -> Entry:
    """All that is stored of a cascade, but its reposts."""
    with database.reading() as connection:
        number = require(connection, name).number
        rows = connection.execute(_SHOWN.where(cascades.c.number == number)).all()
        alert = connection.execute(select(alerts).where(alerts.c.cascade == name)).first()
    return {**(_entry(rows[0]) if rows else {}), "alert": alert and _alert(alert)}


def whole(database: Database, name: str) -> pa.Table:
    """A cascade as a corpus would hold it."""
    with database.reading() as connection:
        return _whole(connection, require(connection, name))


def review(database: Database, name: str, body: Entry | None) -> None:
    with database.writing() as connection:
        its_row = update(cascades).where(cascades.c.number == require(connection, name).number)
        connection.execute(its_row.values(review=body and orjson.dumps(body)))


def labelled(database: Database) -> Iterator[tuple[str, pa.Table]]:
    """Each cascade whose review gives a label, with that label."""
    reviewed = select(*cascades.c["id", "review"]).where(cascades.c.review.is_not(None))
    with database.reading() as connection:
        rows = connection.execute(reviewed.order_by(cascades.c.number)).all()
    for name, body in rows:
        if label := orjson.loads(body)["label"]:
            with database.reading() as connection:
                found = [_whole(connection, one) for one in find(connection, [name]).values()]
            yield from ((label, table) for table in found)


def alerts_after(database: Database, cursor: int, limit: int) -> list[Entry]:
    later = select(alerts).where(alerts.c.number > cursor).order_by(alerts.c.number).limit(limit)
    with database.reading() as connection:
        return list(map(_alert, connection.execute(later)))


def _whole(connection: Connection, cascade: Cascade) -> pa.Table:
    row = orjson.loads(cascade.source) | {"reposts": reposts_of(connection, cascade)}
    return arrange(pa.Table.from_pylist([row], CASCADE), Counter())


def _entry(row: Row[Any]) -> Entry:
    source = orjson.loads(row.source)
    return {
        **orjson.loads(row.prediction or b"{}"),
        "text": source.get("text"),
        "time": format_time(instant(source.get("time")), source.get("utc_offset")),
        "author": source.get("author"),
        "growth": round(posts_an_hour(row.heat, time.time()), 2),
        "review": row.review and orjson.loads(row.review),
    }


def _alert(row: Row[Any]) -> Entry:
    return {"cursor": row.number, "cascade": row.cascade, **orjson.loads(row.body)}
