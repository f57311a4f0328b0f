"""The backend that does everything in this process."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rumorray.corpus.corpus import Shard
from rumorray.engine.checkpoints import checkpoints_of
from rumorray.engine.monitor import Monitor
from rumorray.models.backend import Failure, Result, attempt
from rumorray.storage.places import Place, fetched, names_in, remove
from rumorray.storage.publishing import is_vacant, publish
from rumorray.training.progress import Event

if TYPE_CHECKING:
    import torch

    from rumorray.models.network import NetworkTask, Weights


@dataclass(frozen=True)
class LocalBackend:
    monitor: Monitor = field(default_factory=Monitor)
    gpu: bool = False
    checkpoints: Place | None = None  # to keep them in, and go on from

    def map_shards(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], doing: str
    ) -> Iterator[Result]:
        return self.monitor.track(map(function, shards), len(shards), doing)

    def run_each(
        self, tasks: Sequence[Callable[[], Result]], doing: str
    ) -> Iterator[tuple[int, Result | Failure]]:
        return self.monitor.track(enumerate(map(attempt, tasks)), len(tasks), doing)

    def train_network(self, task: "NetworkTask") -> "Weights":
        import torch

        from rumorray.training.loop import best_weights, train

        self.announce("Starting to train")
        device = torch.device("cuda" if self.gpu else "cpu")
        with checkpoints_of(task, self.checkpoints) as folder:
            worker = _OnlyWorker(device, self.monitor, folder)
            train(task, worker)
            with worker.last_checkpoint() as last:
                assert last
                return best_weights(last)

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        if len(tasks) == 1:
            return [self.train_network(tasks[0])]
        # One network's epochs would be taken for another's, so each trains unwatched.
        trained = map(replace(self, monitor=Monitor()).train_network, tasks)
        return list(self.monitor.track(trained, len(tasks), f"Training {len(tasks)} networks"))

    def announce(self, doing: str) -> None:
        self.monitor.announce(doing)


@dataclass
class _OnlyWorker:
    device: "torch.device"
    monitor: Monitor
    checkpoints: Place
    rank: int = 0
    ranks: int = 1

    def tell(self, event: Event) -> None:
        self.monitor.tell(event)

    def keep_checkpoint(self, folder: Path) -> None:
        earlier = self._kept()
        with publish(self.checkpoints / str(1 + max(earlier, default=0))) as staging:
            shutil.copytree(folder, staging, copy_function=shutil.move, dirs_exist_ok=True)
        for number in earlier:
            remove(self.checkpoints / str(number))

    def last_checkpoint(self) -> AbstractContextManager[Path | None]:
        kept = self._kept()
        return fetched(self.checkpoints / str(max(kept))) if kept else nullcontext()

    def _kept(self) -> list[int]:
        numbers = filter(str.isdecimal, names_in(self.checkpoints))
        return [int(number) for number in numbers if not is_vacant(self.checkpoints / number)]
