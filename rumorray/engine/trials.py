"""Running a sweep's trials: in turn in this process, or side by side on Ray Tune."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.engine.placement import Placement
from rumorray.models.backend import Failure, Pace, attempt

if TYPE_CHECKING:
    from rumorray.models.network import NetworkTask, Weights

Proposal = TypeVar("Proposal")
Result = TypeVar("Result", contravariant=True)


class Agenda(Protocol[Proposal, Result]):
    """Says what to try next, and may let that depend on how earlier trials went."""

    def propose(self) -> Proposal | None:
        """None when there is nothing more to try."""

    def record(self, proposal: Proposal, result: Result | Failure) -> None: ...


@dataclass(frozen=True)
class TrialBackend(LocalBackend):
    """All in the trial's own process, but for a network that needs Ray Train's workers.

    So a trial never waits for CPUs on Ray Data, which other trials may all hold.
    """

    workers: int = 1
    pace: Pace = Pace()

    def train_network(self, task: "NetworkTask") -> "Weights":
        task = replace(task, pace=self.pace)
        if self.workers == 1 and task.settings.strategy == "ddp":
            return super().train_network(task)
        from rumorray.engine.on_ray import RayBackend

        return RayBackend(self.monitor, self.workers, self.gpu, most_cpus=1).train_network(task)

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        if len(tasks) == 1:
            return [self.train_network(tasks[0])]
        return [replace(self, monitor=Monitor(), pace=Pace()).train_network(one) for one in tasks]


def run_trials(
    work: Callable[[Proposal], Result],
    agenda: Agenda[Proposal, Result],
    placement: Placement,
    on_ray_train: bool,
) -> None:
    """Work through an agenda. Unless the placement is local, this needs a Ray session."""
    if placement.local:
        while (proposal := agenda.propose()) is not None:
            agenda.record(proposal, attempt(partial(work, proposal)))
    else:
        from rumorray.engine.ray_tune import tune_on_ray

        tune_on_ray(work, agenda, placement, on_ray_train)
