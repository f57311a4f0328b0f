"""The one training loop. It runs alike alone and on every rank of a cluster."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed

from rumorray.errors import UserError
from rumorray.models.network import Network, NetworkTask, Weights
from rumorray.storage.publishing import needing_room
from rumorray.training.batches import Batches
from rumorray.training.progress import Epoch, Event, Position, Start
from rumorray.training.step import WeightedStep, mixed_precision
from rumorray.training.strategies import choose_strategy

_BEST, _AVERAGE, _HISTORY = "best.safetensors", "average.safetensors", "history.json"
_WARM_UP = 0.1  # of the training, under the linear schedule
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9, eps=1e-6),
}
_EPOCHS = TypeAdapter(list[Epoch])


class Worker(Protocol):
    """The place where one rank of the loop runs."""

    rank: int
    ranks: int
    device: torch.device

    def tell(self, event: Event) -> None:
        """Pass on progress. Only rank 0 calls this."""

    def keep_checkpoint(self, folder: Path) -> None:
        """Store the folder's files, merged with those of the other ranks."""

    def last_checkpoint(self) -> AbstractContextManager[Path | None]:
        """The merged folder to go on from, if this training was interrupted."""


def train(task: NetworkTask, worker: Worker) -> None:
    """Train until validation stops improving, with a checkpoint after every epoch."""
    training = _Training(task, worker)
    with worker.last_checkpoint() as folder:
        if folder:
            training.load(folder)
    if worker.rank == 0:
        worker.tell(Start(worker.ranks, list(training.history)))
    while not training.finished():
        epoch = training.run_epoch()
        with (
            tempfile.TemporaryDirectory(prefix="rumorray-") as scratch,
            needing_room(Path(scratch)),
        ):
            training.save(Path(scratch))
            worker.keep_checkpoint(Path(scratch))
        if worker.rank == 0:
            worker.tell(epoch)


def best_weights(checkpoint: Path) -> Weights:
    """The weights of the best epoch so far. Reading them needs no DeepSpeed."""
    return load_file(checkpoint / _BEST)


class _Training:
    def __init__(self, task: NetworkTask, worker: Worker) -> None:
        self.task, self.worker = task, worker
        torch.manual_seed(task.seed)
        self.module = WeightedStep(task.build(), task).to(worker.device)
        optimizer = _OPTIMIZERS[task.settings.optimizer]
        self.optimizer = optimizer(self.module.parameters(), weight_decay=task.settings.l2)
        self.strategy = choose_strategy(self.module, self.optimizer, task.settings)
        # A whole, unwrapped network, which holds the average of the recent epochs' weights.
        self.average: Network = task.build().to(worker.device).eval()
        self.batches = Batches(task.train, task, worker.rank, worker.ranks)
        self.validation = Batches(task.validation, task, worker.rank, worker.ranks)
        self.history: list[Epoch] = []
        self.best: Weights = {}

    def finished(self) -> bool:
        return self._complete() or any(epoch.pruned for epoch in self.history)

    def run_epoch(self) -> Epoch:
        number, began = len(self.history) + 1, time.perf_counter()
        # Seeded by the epoch, so that a resumed training drops out what an unbroken one would.
        seeds = np.random.SeedSequence([self.task.seed, number, self.worker.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        losses, weights = (torch.stack(part) for part in zip(*self._steps(number), strict=True))
        losses = _sum_over_ranks(losses) / self.worker.ranks
        self._update_average(number)

        names = self.average.objective_names
        epoch = Epoch(
            number,
            validation_loss=self._validation_loss(),
            seconds=time.perf_counter() - began,
            losses=dict(zip(names, losses.T.tolist(), strict=True)),
            weights=dict(zip(names, weights.T.tolist(), strict=True)),
        )
        if not np.isfinite(epoch.validation_loss):
            raise UserError(f"Training diverged in epoch {number}. Lower the learning_rate.")
        self.history.append(epoch)
        if self._since_best() == 0:
            self.best = _copy(self.average.state_dict())
        if not self._complete() and self.task.pace.is_missed(self._losses()):
            self.history[-1] = replace(epoch, pruned=True)
        return self.history[-1]

    def save(self, folder: Path) -> None:
        self.strategy.save(folder)
        if self.worker.rank == 0:
            save_file(self.best, folder / _BEST)
            save_file(_copy(self.average.state_dict()), folder / _AVERAGE)
            (folder / _HISTORY).write_bytes(_EPOCHS.dump_json(self.history))

    def load(self, folder: Path) -> None:
        self.strategy.load(folder)
        self.best = _copy(best_weights(folder))
        self.average.load_state_dict(load_file(folder / _AVERAGE))
        self.history = _EPOCHS.validate_json((folder / _HISTORY).read_bytes())

    def _steps(self, epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
        epochs, done, passes = self.task.settings.epochs, 0, []
        for part in self.batches.on(self.worker.device, epoch):
            midway = (done + part.cascades / 2) / self.batches.cascades
            self._set_rate((epoch - 1 + midway) / epochs)
            share = part.counts * self.worker.ranks / part.cascades
            self.strategy.step(part.batch, share, part.last)
            passes.append(self.module.losses)
            if part.last:
                yield torch.stack(passes).sum(dim=0), self.module.weights.clone()
                done, passes = done + part.cascades, []
                if self.worker.rank == 0:
                    self.worker.tell(Position(epoch, epochs, done / self.batches.cascades))

    def _set_rate(self, progress: float) -> None:
        """By the share of the training that is done, so that resuming needs no state for it."""
        rate = self.task.settings.learning_rate
        if self.task.settings.schedule == "linear":
            rate *= min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        for group in self.optimizer.param_groups:
            group["lr"] = rate

    def _update_average(self, epoch: int) -> None:
        newest = max(1 / epoch, 1 - self.task.settings.averaging)
        current = self.strategy.weights()
        for name, value in self.average.state_dict().items():
            value.lerp_(current[name], newest)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        """The mean over classes of their cascades' mean loss, so that a rare class counts."""
        labels = np.concatenate([shard.labels for shard in self.task.validation])
        sizes = torch.from_numpy(np.bincount(labels)).to(self.worker.device)
        total = torch.zeros((), dtype=torch.float64, device=self.worker.device)
        for part in self.validation.on(self.worker.device, 0):
            if part.counts:
                with mixed_precision(self.task.settings, self.worker.device):
                    losses = self.average.validation_loss(part.batch)
                total += (losses / sizes[part.batch.labels]).sum()
        return float(_sum_over_ranks(total) / sizes.count_nonzero())

    def _complete(self) -> bool:
        settings = self.task.settings
        return len(self.history) >= settings.epochs or self._since_best() >= settings.patience

    def _losses(self) -> list[float]:
        return [epoch.validation_loss for epoch in self.history]

    def _since_best(self) -> int:
        losses = self._losses()
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _sum_over_ranks(values: Tensor) -> Tensor:
    if distributed.is_initialized():
        distributed.all_reduce(values)
    return values


def _copy(weights: Weights) -> Weights:
    return {name: value.to("cpu", copy=True) for name, value in weights.items()}
