"""The backend that does everything in this process."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rumorray.corpus.corpus import Shard
from rumorray.engine.monitor import Monitor
from rumorray.models.backend import Failure, Result, attempt
from rumorray.training.progress import Event

if TYPE_CHECKING:
    import torch

    from rumorray.models.network import NetworkTask, Weights


@dataclass(frozen=True)
class LocalBackend:
    monitor: Monitor = field(default_factory=Monitor)
    gpu: bool = False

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

        self.announce("Training")
        device = torch.device("cuda" if self.gpu else "cpu")
        with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
            train(task, _OnlyWorker(device, self.monitor, Path(scratch)))
            return best_weights(Path(scratch))

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        if len(tasks) == 1:
            return [self.train_network(tasks[0])]
        # One network's epochs would be taken for another's, so each trains unwatched.
        trained = map(LocalBackend(gpu=self.gpu).train_network, tasks)
        return list(self.monitor.track(trained, len(tasks), f"Training {len(tasks)} networks"))

    def announce(self, doing: str) -> None:
        self.monitor.announce(doing)


@dataclass
class _OnlyWorker:
    device: "torch.device"
    monitor: Monitor
    checkpoint: Path
    rank: int = 0
    ranks: int = 1

    def tell(self, event: Event) -> None:
        self.monitor.tell(event)

    def keep_checkpoint(self, folder: Path) -> None:
        shutil.copytree(folder, self.checkpoint, copy_function=shutil.move, dirs_exist_ok=True)

    def last_checkpoint(self) -> AbstractContextManager[Path | None]:
        return nullcontext()
