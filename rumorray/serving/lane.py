"""Batching: one thread takes all the jobs that have come while it was busy, and does them at once.

A lone job waits for nothing. The jobs that wait are bounded, so overload is refused at once.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from rumorray.serving.errors import UnavailableError

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_BATCH_POSTS = 2000


class Lane(Generic[Job, Answer]):
    def __init__(self, work: Callable[[Sequence[Job]], Sequence[Answer]], room: int) -> None:
        """`room` is how many posts may wait. A larger job is let in when none waits."""
        self._work, self._room = work, room
        self._waiting: deque[tuple[Job, int, Future[Answer]]] = deque()
        self._posts, self._open = 0, True
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, job: Job, posts: int = 1) -> Future[Answer]:
        future: Future[Answer] = Future()
        with self._changed:
            if not self._open or (self._waiting and self._posts + posts > self._room):
                raise UnavailableError("The server is overloaded. Send this again in a moment.")
            self._waiting.append((job, posts, future))
            self._posts += posts
            self._changed.notify()
        return future

    def close(self) -> None:
        """Finish what waits, and take no more."""
        with self._changed:
            self._open = False
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while batch := self._next_batch():
            if wanted := [one for one in batch if one[1].set_running_or_notify_cancel()]:
                self._answer(wanted)

    def _next_batch(self) -> list[tuple[Job, Future[Answer]]]:
        batch, taken = [], 0
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._open)
            while self._waiting and (not taken or taken + self._waiting[0][1] <= _BATCH_POSTS):
                job, posts, future = self._waiting.popleft()
                batch.append((job, future))
                taken += posts
            self._posts -= taken
        return batch

    def _answer(self, batch: list[tuple[Job, Future[Answer]]]) -> None:
        try:
            answers = self._work([job for job, _ in batch])
        except Exception as error:
            for one in batch:
                # Alone, so that a job which fails takes no other with it.
                if len(batch) > 1 and not isinstance(error, UnavailableError):
                    self._answer([one])
                else:
                    one[1].set_exception(error)
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
