"""Taking turns at changing a folder."""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from rumorray.errors import UserError
from rumorray.storage.digests import digest
from rumorray.storage.places import Place, Remote

LEASE_SECONDS = 30  # on S3, the lock of a process that has died passes on after this

_held: ContextVar[tuple["_Lease", ...]] = ContextVar("held", default=())


@contextmanager
def exclusively(
    target: Place, lock: Place | None = None, waiting: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Be the only one that changes something. Others call `waiting` once, and wait.

    On a disk that is among this user's commands, or else among all who use the file `lock`.
    """
    if not isinstance(target, Remote):
        file = FileLock(
            str(lock or user_cache_path("rumorray") / "locks" / digest(str(target.resolve())))
        )
        try:
            held = file.acquire(blocking=False)
        except Timeout:
            waiting()
            held = file.acquire()
        with held:
            yield
    elif any(lease.target == target for lease in _held.get()):
        yield
    else:
        with _Lease(target).taken(cache(waiting)):
            yield


def confirm_locks() -> None:
    """Refuse to go on if a lock on S3 has passed to another while this process stood still."""
    for lease in _held.get():
        if not lease.renew():
            raise UserError(
                f"This command stalled, and another took over {lease.target}. Run it again."
            )


class _Lease:
    """Arrow has no conditional write. So each puts down a ticket, and wins if it finds no other.

    That is sound because a listing on S3 shows every write that has ended.
    """

    def __init__(self, target: Remote) -> None:
        self.target, self._subject = target, digest(target.key)
        self._ticket = target.parent / ".locks" / f"{self._subject}-{uuid.uuid4().hex}"
        self._released = threading.Event()

    @contextmanager
    def taken(self, waiting: Callable[[], object]) -> Iterator[None]:
        renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        before = _held.set((*_held.get(), self))
        try:
            while not self._is_alone():
                self._ticket.unlink()
                waiting()
                time.sleep(random.uniform(0.05, 0.5))
            renewer.start()
            yield
        finally:
            _held.reset(before)
            self._released.set()
            if renewer.is_alive():
                renewer.join()
            with suppress(OSError):  # it then runs out
                self._ticket.unlink()

    def renew(self) -> bool:
        """False once another has removed the ticket."""
        if is_ours := self._ticket.is_file():
            self._ticket.write_bytes(b"")
        return is_ours

    def _keep_renewing(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                self.renew()

    def _is_alone(self) -> bool:
        self._ticket.write_bytes(b"")
        tickets = self._ticket.parent.listing()
        times = {one.path: one.mtime for one in tickets if one.base_name.startswith(self._subject)}
        now = times.pop(self._ticket.key)  # by the server's clock, as the others are
        if any((now - then).total_seconds() <= LEASE_SECONDS for then in times.values()):
            return False
        for run_out in times:
            Remote(run_out).unlink()
        return True
