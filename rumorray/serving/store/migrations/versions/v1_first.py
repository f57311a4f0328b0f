"""Format version 1."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, text

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "cascades",
        _serial(),
        *_required(id=Text, source=LargeBinary, lot=Double, last=BigInteger),
        *_required(reposts=Integer, removed=Integer, heat=Double, touched=Double),
        Column("stamp", Text),
        Column("prediction", LargeBinary),
        Column("triage", Text),
        Column("priority", Double),
        Column("review", LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_index("cascades_by_id", "cascades", ["id"], unique=True)
    op.create_index("cascades_by_priority", "cascades", ["triage", "priority"])
    op.create_index("cascades_by_lot", "cascades", ["lot"])
    for name, where in {"unscored": "stamp IS NULL", "reviewed": "review IS NOT NULL"}.items():
        partly: Any = {"sqlite_where": text(where), "postgresql_where": text(where)}
        op.create_index(f"cascades_{name}", "cascades", ["number"], **partly)

    keys = _required(cascade=BigInteger, arrival=BigInteger, key=Text)
    op.create_table("reposts", *keys, Column("body", LargeBinary))
    op.create_index("reposts_by_key", "reposts", ["key", "cascade"], unique=True)
    op.create_index("reposts_by_arrival", "reposts", ["cascade", "arrival"])

    held = _required(awaits=Text, by_root=Boolean, key=Text, body=LargeBinary, received=Double)
    op.create_table("held", _serial(), *held, sqlite_autoincrement=True)
    op.create_index("held_by_awaited", "held", ["awaits", "key"], unique=True)

    alert = _required(cascade=Text, body=LargeBinary)
    op.create_table("alerts", _serial(), *alert, sqlite_autoincrement=True)
    op.create_index("alerts_by_cascade", "alerts", ["cascade"], unique=True)

    claim = Column("id", Text, primary_key=True), *_required(revision=BigInteger)
    op.create_table("claims", *claim, Column("body", LargeBinary))
    op.create_index("claims_by_revision", "claims", ["revision"])

    replica = _required(seen=Double, samples=LargeBinary)
    op.create_table("replicas", Column("name", Text, primary_key=True), *replica)


def _serial() -> Column[int]:
    return Column("number", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True)


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]
