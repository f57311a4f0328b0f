"""Taking turns at changing a folder."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from rumorray.storage.digests import digest
from rumorray.storage.places import Place, Remote

LEASE_SECONDS = 30  # on S3, the lock of a process that has died passes on after this

_held: ContextVar[frozenset[Remote]] = ContextVar("held", default=frozenset())


@contextmanager
def exclusively(target: Place, lock: Place | None = None) -> Iterator[None]:
    """Be the only one that changes something. Others wait.

    On a disk that is among this user's commands, or else among all who use the file `lock`.
    """
    if isinstance(target, Path):
        lock = lock or user_cache_path("rumorray") / "locks" / digest(str(target.resolve()))
        with FileLock(str(lock)):
            yield
    elif target in _held.get():
        yield
    else:
        before = _held.set(_held.get() | {target})
        try:
            with _leased(target):
                yield
        finally:
            _held.reset(before)


@contextmanager
def _leased(target: Remote) -> Iterator[None]:
    """Arrow has no conditional write. So each puts down a ticket, and wins if it finds no other.

    That is sound because a listing on S3 shows every write that has ended.
    """
    ticket = target.parent / ".locks" / f"{digest(target.key)}-{uuid.uuid4().hex}"
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                ticket.write_bytes(b"")

    renewer = threading.Thread(target=renew, daemon=True)
    try:
        while not _is_alone(ticket):
            ticket.unlink()
            time.sleep(random.uniform(0.05, 0.5))
        renewer.start()
        yield
    finally:
        released.set()
        if renewer.is_alive():
            renewer.join()
        with suppress(OSError):  # it then runs out
            ticket.unlink()


def _is_alone(ticket: Remote) -> bool:
    ticket.write_bytes(b"")
    subject = ticket.name.partition("-")[0]
    tickets = ticket.parent.listing()
    times = {one.base_name: one.mtime for one in tickets if one.base_name.startswith(subject)}
    now = times.pop(ticket.name)  # by the server's clock, as the others are
    return all((now - then).total_seconds() > LEASE_SECONDS for then in times.values())
