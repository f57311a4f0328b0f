"""Connections to SQLite or PostgreSQL. In both, one transaction writes at a time.

So a post and the parent that it waits for cannot miss each other, and alerts become visible in
the order of their numbers. Scoring happens outside these transactions.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from rumorray.errors import UserError
from rumorray.serving.errors import UnavailableError

Item = TypeVar("Item")

VERSION_TABLE = "rumorray_format"

_PATIENCE = 20  # seconds, for a connection or for the turn to write
_TAKE_TURN = "SELECT pg_advisory_xact_lock(7266867729)"
_BEGIN = {
    ("sqlite", True): ("PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"),
    ("sqlite", False): ("PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE"),
    ("postgresql", True): (_TAKE_TURN,),
    ("postgresql", False): ("SET LOCAL synchronous_commit=off", _TAKE_TURN),
}
_PRAGMAS = ("journal_mode=WAL", "secure_delete=ON", "cache_size=-32768")
_MOST_PARAMETERS = 5000


class Database:
    def __init__(self, location: str) -> None:
        url = _checked(location)
        self.name = url.render_as_string(hide_password=True)
        self._kind = url.get_backend_name()
        self._turn = threading.Lock()  # threads wait here, which is fairer than SQLite's retries
        if self._kind == "sqlite":
            Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
            self._engine = create_engine(url, connect_args={"timeout": _PATIENCE})
            event.listen(self._engine, "connect", _set_pragmas)
        else:
            # The last frees the turn if a replica's machine vanishes while it writes.
            limits = f"-c lock_timeout={_PATIENCE}s -c idle_in_transaction_session_timeout=60s"
            options = f"{limits} {url.query.get('options', '')}"
            arguments = {"connect_timeout": _PATIENCE, "options": options}
            self._engine = create_engine(url, connect_args=arguments, pool_pre_ping=True)

    def migrate(self) -> None:
        """Create the tables, or bring them to this version's format."""
        from alembic import command, config, util

        try:
            with self.writing() as connection:
                settings = config.Config(
                    attributes={"connection": connection, "version_table": VERSION_TABLE}
                )
                settings.set_main_option("script_location", f"{__package__}:migrations")
                command.upgrade(settings, "head")
        except util.CommandError:
            raise UserError(f"{self.name} has a newer format. Upgrade rumorray.") from None
        except (UnavailableError, exc.DatabaseError) as error:
            cause = getattr(error.__cause__ if isinstance(error, UserError) else error, "orig", "")
            raise UserError(
                f"Cannot use {self.name} as the store ({str(cause).strip()}). Name a new file or "
                "an empty database, or one that rumorray made."
            ) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            raise UnavailableError("The store cannot be reached, or is full.") from error

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[Connection]:
        """A transaction, which is on disk when the block has ended.

        One that is not `durable` is quicker, and a loss of power may undo it as a whole.
        """
        with self._turn, self.reading() as connection, connection.begin():
            for statement in _BEGIN[self._kind, durable]:
                connection.exec_driver_sql(statement)
            yield connection

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that can say what to do on a conflict."""
        return sqlite.insert(table) if self._kind == "sqlite" else postgresql.insert(table)

    def close(self) -> None:
        self._engine.dispose()


def in_chunks(values: Iterable[Item]) -> Iterator[list[Item]]:
    """As many at a time as one statement can take."""
    left = iter(values)
    return iter(lambda: list(islice(left, _MOST_PARAMETERS)), [])


def _checked(location: str) -> URL:
    try:
        url = make_url(location.replace("postgres://", "postgresql://", 1))
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.drivername in ("postgresql", "postgresql+psycopg"):
        if not find_spec("psycopg"):
            raise UserError("PostgreSQL needs a driver. Install rumorray's `postgres` extra.")
        return url.set(drivername="postgresql+psycopg")
    if location.startswith("sqlite:///"):
        return URL.create("sqlite", database=location.removeprefix("sqlite:///"))
    raise UserError("The store is a SQLite file, or postgresql://USER:PASSWORD@HOST/DATABASE.")


def _set_pragmas(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `writing` begins its own transactions
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
