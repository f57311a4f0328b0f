"""The backend on Ray: shards on Ray Data, networks on Ray Train."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import ray

from rumorray.corpus.corpus import Shard
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.backend import Failure, Result, attempt
from rumorray.models.catalog import THREAD_TUNING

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
    ) -> None:
        self.monitor, self.workers = monitor, workers
        self.resources = _worker_resources(workers, gpu, most_cpus)

    def map_shards(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], doing: str
    ) -> Iterator[Result]:
        return self.monitor.track(_map_on_ray_data(function, shards), len(shards), doing)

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
        return train_on_ray(task, self.workers, self.resources, self.monitor)

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        """A network of one worker is a Ray task. Those of several take turns on Ray Train."""
        if len(tasks) == 1:
            return [self.train_network(tasks[0])]
        gpu, doing = "GPU" in self.resources, f"Training {len(tasks)} networks"
        if self.workers > 1 or any(task.settings.strategy != "ddp" for task in tasks):
            in_turn = map(RayBackend(Monitor(), self.workers, gpu).train_network, tasks)
            return list(self.monitor.track(in_turn, len(tasks), doing))
        alone, trained = [partial(_train_alone, task, gpu) for task in tasks], {}
        for position, result in self.run_each(alone, doing):
            if isinstance(result, Failure):
                raise UserError(result.message)
            trained[position] = result
        return [trained[position] for position in range(len(tasks))]

    def announce(self, doing: str) -> None:
        self.monitor.announce(doing)


def _train_alone(task: "NetworkTask", gpu: bool) -> "Weights":
    return LocalBackend(gpu=gpu).train_network(task)


def room_for(wanted: dict[str, float]) -> int:
    """How many workers that each want these resources the cluster can hold."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return int(sum(min(node.get(name, 0) // wanted[name] for name in wanted) for node in nodes))


def _worker_resources(workers: int, gpu: bool, most_cpus: int) -> dict[str, float]:
    """The most CPUs that each worker can have with all of them still placed, and its GPU."""
    for cpus in range(most_cpus, 0, -1):
        wanted: dict[str, float] = {"CPU": cpus, "GPU": 1} if gpu else {"CPU": cpus}
        if (room := room_for(wanted)) >= workers:
            return wanted
    raise UserError(
        f"The cluster has room for {room} workers with {'a GPU' if gpu else 'a CPU'} each, "
        f"not {workers}. {'Drop --gpu' if gpu and not room else 'Lower --workers'}, or add nodes."
    )


def _run_as_tasks(
    tasks: Sequence[Callable[[], Result]], most: dict[str, float]
) -> Iterator[tuple[int, Result | Failure]]:
    cpus = max(1, min(most["CPU"], ray.cluster_resources()["CPU"] // max(len(tasks), 1)))
    run: Any = ray.remote(attempt).options(
        num_cpus=cpus,
        num_gpus=most.get("GPU", 0),
        max_retries=1,  # if its process dies
        runtime_env={"env_vars": THREAD_TUNING},
    )
    running = {run.remote(task): position for position, task in enumerate(tasks)}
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
    # A block is one shard's number. Its task reads the file itself, so cascades never pass
    # through the driver.
    numbers = ray.data.range(len(shards), override_num_blocks=len(shards))
    numbers.context.enable_progress_bars = False
    numbers.context.execution_options.preserve_order = True
    results = numbers.map(partial(_apply, ray.put(function), ray.put(list(shards))))
    for row in results.iter_rows():
        result = pickle.loads(row["result"])
        if isinstance(result, UserError):
            raise result
        yield result


def _apply(function: Any, shards: Any, row: dict[str, Any]) -> dict[str, Any]:
    try:
        result = ray.get(function)(ray.get(shards)[row["id"]])
    except UserError as error:
        result = error  # Ray would bury the message under two tracebacks
    return {"result": pickle.dumps(result)}
