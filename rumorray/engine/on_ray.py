"""The backend on Ray: shards on Ray Data, networks on Ray Train."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import ray

from rumorray.corpus.corpus import Shard
from rumorray.engine.capacity import Resources, has_several_nodes, room_for, worker_resources
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.backend import Failure, Result, attempt
from rumorray.models.catalog import THREAD_TUNING
from rumorray.storage.cache import with_this_cache
from rumorray.storage.places import Place

if TYPE_CHECKING:
    from rumorray.models.network import NetworkTask, Weights

# A step's matrices are small, so one worker should not claim a whole large node.
_MOST_CPUS_A_WORKER = 4


class RayBackend:
    """Needs a Ray session, and refuses at once workers that its cluster cannot place."""

    def __init__(
        self,
        monitor: Monitor,
        workers: int = 1,
        gpu: bool = False,
        most_cpus: int = _MOST_CPUS_A_WORKER,
        checkpoints: Place | None = None,
    ) -> None:
        self.monitor, self.workers, self.checkpoints = monitor, workers, checkpoints
        self.resources = worker_resources(workers, gpu, most_cpus)

    def map_shards(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], doing: str
    ) -> Iterator[Result]:
        # On this machine, a worker would take longer to start than a lone shard takes here.
        apply: Any = map if len(shards) < 2 and not has_several_nodes() else _map_on_ray_data
        return self.monitor.track(apply(function, shards), len(shards), doing)

    def run_each(
        self, tasks: Sequence[Callable[[], Result]], doing: str
    ) -> Iterator[tuple[int, Result | Failure]]:
        return self.monitor.track(_run_as_tasks(tasks, self.resources), len(tasks), doing)

    def train_network(self, task: "NetworkTask") -> "Weights":
        from rumorray.engine.ray_train import train_on_ray

        cascades = sum(len(shard.rows) for shard in task.train)
        if min(cascades, task.settings.batch_size) < self.workers:
            raise UserError(
                f"{self.workers} workers need a cascade each, but training has {cascades} and "
                f"batch_size is {task.settings.batch_size}. Lower --workers."
            )
        self.announce("Starting the workers")
        return train_on_ray(task, self.workers, self.resources, self.monitor, self.checkpoints)

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        """A network of one worker is a Ray task. Those of several take turns on Ray Train."""
        if len(tasks) == 1:
            return [self.train_network(tasks[0])]
        gpu, doing = "GPU" in self.resources, f"Training {len(tasks)} networks"
        if self.workers > 1 or any(task.settings.strategy != "ddp" for task in tasks):
            unwatched = RayBackend(Monitor(), self.workers, gpu, checkpoints=self.checkpoints)
            in_turn = map(unwatched.train_network, tasks)
            return list(self.monitor.track(in_turn, len(tasks), doing))
        alone, trained = [partial(_train_alone, task, gpu, self.checkpoints) for task in tasks], {}
        for position, result in self.run_each(alone, doing):
            if isinstance(result, Failure):
                raise UserError(result.message)
            trained[position] = result
        return [trained[position] for position in range(len(tasks))]

    def announce(self, doing: str) -> None:
        self.monitor.announce(doing)


def _train_alone(task: "NetworkTask", gpu: bool, checkpoints: Place | None) -> "Weights":
    return LocalBackend(Monitor(), gpu, checkpoints).train_network(task)


def _run_as_tasks(
    tasks: Sequence[Callable[[], Result]], most: Resources
) -> Iterator[tuple[int, Result | Failure]]:
    cpus = max(1, min(most["CPU"], room_for({"CPU": 1}) // max(len(tasks), 1)))
    run: Any = ray.remote(attempt).options(
        num_cpus=cpus,
        num_gpus=most.get("GPU", 0),
        max_retries=1,  # if its process dies
        runtime_env={"env_vars": THREAD_TUNING},
    )
    running = {run.remote(with_this_cache(task)): position for position, task in enumerate(tasks)}
    try:
        while running:
            [ended], _ = ray.wait(list(running))
            try:
                result: Any = ray.get(ended)
            except ray.exceptions.RayError as error:
                result = Failure.of(error)
            yield running.pop(ended), result
    finally:
        for task in running:
            ray.cancel(task, force=True)


def _map_on_ray_data(
    function: Callable[[Shard], Result], shards: Sequence[Shard]
) -> Iterator[Result]:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    # A block names one shard. Its task reads the file itself, so cascades never pass through the
    # driver.
    named = [{"shard": pickle.dumps(shard)} for shard in shards]
    blocks = ray.data.from_items(named, override_num_blocks=len(shards))
    blocks.context.enable_progress_bars = False
    blocks.context.execution_options.preserve_order = True
    for row in blocks.map(partial(_apply, ray.put(with_this_cache(function)))).iter_rows():
        result = pickle.loads(row["result"])
        if isinstance(result, UserError):
            raise result
        yield result


def _apply(function: Any, row: dict[str, Any]) -> dict[str, Any]:
    try:
        result = _unpacked(function)(pickle.loads(row["shard"]))
    except UserError as error:
        result = error  # Ray would bury the message under two tracebacks
    return {"result": pickle.dumps(result)}


@lru_cache(maxsize=1)
def _unpacked(function: Any) -> Any:
    """Once for each worker: a large vocabulary takes as long to unpack as a shard to encode."""
    return ray.get(function)
