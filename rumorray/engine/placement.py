"""Choosing the backend that the user's options ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rumorray.engine.cluster import ray_session
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.storage.places import Place


@dataclass(frozen=True)
class Placement:
    workers: int = 1
    gpu: bool = False
    local: bool = False

    def __post_init__(self) -> None:
        if self.workers < 1:
            raise UserError("--workers must be at least 1.")
        if self.local and self.workers > 1:
            raise UserError("--local is one process. Drop either it or --workers.")

    @contextmanager
    def backend(
        self, monitor: Monitor, *shared: Place, checkpoints: Place | None = None
    ) -> Iterator[Backend]:
        """`shared` are the places, beside the cache, that workers will use."""
        if self.local:
            yield LocalBackend(monitor, self.gpu, checkpoints)
            return
        monitor.announce("Starting Ray")
        with ray_session(self.workers):
            from rumorray.engine.capacity import require_shared
            from rumorray.engine.on_ray import RayBackend

            backend = RayBackend(monitor, self.workers, self.gpu, checkpoints=checkpoints)
            require_shared(shared)
            yield backend
