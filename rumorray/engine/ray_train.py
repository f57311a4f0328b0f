"""The training loop on Ray Train's workers."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import ray
import ray.train
import torch
from ray.exceptions import RayError
from ray.train.torch import TorchTrainer, get_device
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rumorray.engine.capacity import Resources, has_several_nodes
from rumorray.engine.checkpoints import checkpoints_of, run_storage
from rumorray.engine.cluster import cores
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.catalog import THREAD_TUNING
from rumorray.models.network import NetworkTask, Weights
from rumorray.storage.places import Place
from rumorray.storage.publishing import needing_room
from rumorray.training.loop import best_weights, train
from rumorray.training.progress import Event, Position

_RESTARTS = 5
_SECONDS_BETWEEN_POSITIONS = 0.25


def train_on_ray(
    task: NetworkTask, workers: int, resources: Resources, monitor: Monitor, kept_in: Place | None
) -> Weights:
    """Train, and go on from the last epoch if a worker or its node dies."""
    for logger in ("ray.train", "ray.util.state"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    # Fewer workers take the same steps, so they need not wait for a lost node to be replaced.
    elastic = workers > 1 and task.settings.strategy == "ddp" and has_several_nodes()
    count: Any = (1, workers) if elastic else workers
    with checkpoints_of(task, kept_in) as folder:
        with needing_room(folder), _relay(monitor) as relay, _interruptible():
            result = TorchTrainer(
                lambda config: _work(**config),
                train_loop_config={"task": task, "relay": relay, "cpus": int(resources["CPU"])},
                scaling_config=ray.train.ScalingConfig(
                    num_workers=count, use_gpu="GPU" in resources, resources_per_worker=resources
                ),
                run_config=ray.train.RunConfig(  # type: ignore[call-arg]  # typed as Train v1
                    **run_storage(folder),
                    worker_runtime_env={"env_vars": THREAD_TUNING},
                    checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
                    failure_config=ray.train.FailureConfig(max_failures=_RESTARTS),
                ),
            ).fit()
        assert result.checkpoint is not None
        with _opened(result.checkpoint) as last:
            return best_weights(last)


@contextmanager
def _interruptible() -> Iterator[None]:
    """At Ctrl-C Ray Train stops its workers and exits as if all were well. Its handler stays."""
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        raise KeyboardInterrupt from stop
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, before)


class _Relay(NamedTuple):
    events: Queue
    mistakes: Queue


@contextmanager
def _relay(monitor: Monitor) -> Iterator[_Relay]:
    """Queues by which workers on any node reach the monitor, or name a user's mistake."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = {"num_cpus": 0, "scheduling_strategy": here}
    events, mistakes = Queue(actor_options=options), Queue(actor_options=options)

    def listen() -> None:
        with suppress(RayError):  # Ctrl-C has ended Ray's processes too
            while (event := events.get()) is not None:
                monitor.tell(event)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield _Relay(events, mistakes)
        events.put(None)
        listener.join()
        if not mistakes.empty():
            raise mistakes.get()
    finally:
        events.shutdown(force=True)
        mistakes.shutdown(force=True)


def _work(task: NetworkTask, relay: _Relay, cpus: int) -> None:
    """Only an exception frees the ranks that wait for this one. Ray then starts all anew."""
    if not relay.mistakes.empty():
        return
    # Ray's CPUs are only a count, and may be more than the machine has.
    real_share = cores() // ray.train.get_context().get_local_world_size()
    torch.set_num_threads(max(1, min(cpus, real_share)))
    try:
        train(task, _RayWorker(relay.events))
    except UserError as error:
        relay.mistakes.put(error)
        raise


class _RayWorker:
    def __init__(self, events: Queue) -> None:
        context = ray.train.get_context()
        self.rank, self.ranks = context.get_world_rank(), context.get_world_size()
        self.device = get_device()
        self._events = events
        self._last_told = 0.0

    def tell(self, event: Event) -> None:
        now = time.monotonic()
        if not isinstance(event, Position) or now - self._last_told > _SECONDS_BETWEEN_POSITIONS:
            self._last_told = now
            self._events.put(event)

    def keep_checkpoint(self, folder: Path) -> None:
        ray.train.report({}, ray.train.Checkpoint.from_directory(folder))

    def last_checkpoint(self) -> AbstractContextManager[Path | None]:
        checkpoint = ray.train.get_checkpoint()
        return _opened(checkpoint) if checkpoint else nullcontext()


@contextmanager
def _opened(checkpoint: ray.train.Checkpoint) -> Iterator[Path]:
    with checkpoint.as_directory() as folder:
        yield Path(folder)
