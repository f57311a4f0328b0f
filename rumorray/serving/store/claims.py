"""The known claims of a server. Each change raises a revision, which replicas watch."""

from collections.abc import Iterable, Mapping

import orjson
from sqlalchemy import Connection, func, select

from rumorray.scoring.known.claim import Claim
from rumorray.serving.errors import NotFoundError
from rumorray.serving.posts import is_id
from rumorray.serving.store.database import Database
from rumorray.serving.store.schema import claims

_REVISION = select(func.coalesce(func.max(claims.c.revision), 0))
_PRESENT = select(claims.c.body).where(claims.c.body.is_not(None))


def revision(database: Database) -> int:
    with database.reading() as connection:
        return int(connection.execute(_REVISION).scalar_one())


def listed(database: Database, limit: int | None = None, offset: int = 0) -> list[Claim]:
    """Oldest first."""
    ordered = _PRESENT.order_by(claims.c.revision).limit(limit).offset(offset)
    with database.reading() as connection:
        return [Claim(**orjson.loads(body)) for body in connection.scalars(ordered)]


def add(database: Database, given: Iterable[Claim]) -> list[Claim]:
    """Add claims, or give known ones these verdicts. Gives them as they now stand."""
    with database.writing() as connection:
        merged = [claim.after(_find(connection, claim.id)) for claim in given]
        _write(database, connection, {claim.id: claim for claim in merged})
    return merged


def add_unseen(database: Database, given: Iterable[Claim]) -> None:
    """What was changed or deleted over HTTP stays so."""
    with database.writing() as connection:
        seen = set(connection.scalars(select(claims.c.id)))
        _write(database, connection, {claim.id: claim for claim in given if claim.id not in seen})


def remove(database: Database, name: str) -> None:
    with database.writing() as connection:
        if not (is_id(name) and _find(connection, name)):
            raise NotFoundError(f"id: there is no claim {name[:256]!r}.")
        _write(database, connection, {name: None})


def _find(connection: Connection, name: str) -> Claim | None:
    body = connection.scalar(_PRESENT.where(claims.c.id == name))
    return Claim(**orjson.loads(body)) if body else None


def _write(database: Database, connection: Connection, changed: Mapping[str, Claim | None]) -> None:
    first = connection.execute(_REVISION).scalar_one() + 1
    rows = [
        {"id": name, "revision": number, "body": claim and orjson.dumps(claim)}
        for number, (name, claim) in enumerate(changed.items(), first)
    ]
    insert = database.insert(claims)
    newer = {"revision": insert.excluded.revision, "body": insert.excluded.body}
    if rows:
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=newer), rows)
