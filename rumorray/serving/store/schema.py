"""The tables. A change here needs a migration. Times are seconds since 1970, by the server's clock.

Whatever holds users' text is JSON in bytes, as PostgreSQL's text cannot hold every character.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# Never used twice. SQLite counts up only an INTEGER, which has 64 bits there.
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")
_UNSCORED, _REVIEWED = text("stamp IS NULL"), text("review IS NOT NULL")

cascades = Table(
    "cascades",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False),
    Column("source", LargeBinary, nullable=False),
    Column("lot", Double, nullable=False),  # random, for spot checks
    Column("last", BigInteger, nullable=False),  # the highest `arrival` of its reposts
    Column("reposts", Integer, nullable=False),
    Column("removed", Integer, nullable=False),  # how many reposts were deleted
    Column("heat", Double, nullable=False),  # see growth.py
    Column("touched", Double, nullable=False),
    # The next four follow from its posts. `stamp` names the model and the claims that they are
    # from, and is null while they are out of date.
    Column("stamp", Text),
    Column("prediction", LargeBinary),
    Column("triage", Text),
    Column("priority", Double),
    Column("review", LargeBinary),
    Index("cascades_by_id", "id", unique=True),
    Index("cascades_by_priority", "triage", "priority"),
    Index("cascades_by_lot", "lot"),
    Index("cascades_unscored", "number", sqlite_where=_UNSCORED, postgresql_where=_UNSCORED),
    Index("cascades_reviewed", "number", sqlite_where=_REVIEWED, postgresql_where=_REVIEWED),
    sqlite_autoincrement=True,
)

reposts = Table(
    "reposts",
    metadata,
    Column("cascade", BigInteger, nullable=False),
    Column("arrival", BigInteger, nullable=False),  # rises within a cascade, perhaps with gaps
    Column("key", Text, nullable=False),
    Column("body", LargeBinary),  # null once deleted, so that a repeat does not bring it back
    Index("reposts_by_key", "key", "cascade", unique=True),
    Index("reposts_by_arrival", "cascade", "arrival"),
)

held = Table(
    "held",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("awaits", Text, nullable=False),  # the id of its root, or else of its parent
    Column("by_root", Boolean, nullable=False),
    Column("key", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("received", Double, nullable=False),
    Index("held_by_awaited", "awaits", "key", unique=True),
    sqlite_autoincrement=True,
)

# An alert holds no text, and outlives its cascade, so that it is never raised again.
alerts = Table(
    "alerts",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("cascade", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("alerts_by_cascade", "cascade", unique=True),
    sqlite_autoincrement=True,
)

claims = Table(
    "claims",
    metadata,
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),  # of all claims, when this one last changed
    Column("body", LargeBinary),  # null once deleted
    Index("claims_by_revision", "revision"),
)

replicas = Table(
    "replicas",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen", Double, nullable=False),
    Column("samples", LargeBinary, nullable=False),
)
