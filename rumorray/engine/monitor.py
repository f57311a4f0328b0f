"""Showing progress on stderr, and logging a network's training for TensorBoard."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from rumorray.training.progress import Epoch, Event, Position, Start

Item = TypeVar("Item")


class Monitor:
    """One live bar in a terminal, and a line for each stage in a log."""

    def __init__(self, shown: bool = False, logs: Path | None = None) -> None:
        self.epochs: list[Epoch] = []
        self.logs = logs
        self._writer: Any = None
        self._console = Console(stderr=True, quiet=not shown, highlight=False, soft_wrap=True)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        if self._writer:
            self._writer.close()

    def announce(self, doing: str, total: int | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(doing, total=total)
        if not self._console.is_terminal:
            self.say(f"{doing}…")

    def say(self, text: str) -> None:
        self._console.print(text, markup=False, emoji=False)

    def track(self, items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
        self.announce(doing, total)
        for item in items:
            self.advance(1)
            yield item

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)

    def tell(self, event: Event) -> None:
        if isinstance(event, Start):
            after = f", going on after epoch {len(event.earlier)}" if event.earlier else ""
            self.say(f"Training on {event.workers} worker{'s' * (event.workers > 1)}{after}.")
            del self.epochs[len(event.earlier) :]  # their checkpoint was lost with a worker
            for epoch in event.earlier[len(self.epochs) :]:
                self._keep(epoch)
            return
        if isinstance(event, Position):
            doing = f"Epoch {event.epoch} of at most {event.epochs}"
            self._bar.update(self._task, description=doing, total=1, completed=event.done)
            return
        weights = " ".join(f"{fmean(values):.2f}" for values in event.weights.values())
        self._console.print(
            f"Epoch {event.number}: validation loss {event.validation_loss:.4f}, "
            f"{f'λ {weights}, ' if len(event.weights) > 1 else ''}{event.seconds:.1f} s"
        )
        self._keep(event)

    def _keep(self, epoch: Epoch) -> None:
        if self.logs:
            self._log(epoch, self.logs)
        self.epochs.append(epoch)

    def _log(self, epoch: Epoch, folder: Path) -> None:
        if self._writer is None:
            from tensorboardX import SummaryWriter

            self._writer = SummaryWriter(str(folder))
        first = 1 + sum(earlier.steps for earlier in self.epochs)
        for group, series in {"loss": epoch.losses, "lambda": epoch.weights}.items():
            for name, values in series.items():
                for step, value in enumerate(values, first):
                    self._writer.add_scalar(f"{group}/{name}", value, step)
        self._writer.add_scalar("loss/validation", epoch.validation_loss, first + epoch.steps - 1)
        self._writer.flush()
