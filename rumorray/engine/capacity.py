"""What a cluster has room for, and whether its nodes see the same files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rumorray.errors import UserError
from rumorray.storage.cache import CACHE_VARIABLE, cache_path
from rumorray.storage.places import Place
from rumorray.storage.publishing import publish_file

Resources = dict[str, float]

# Ray does not tell a driver how far its autoscaler may go, so the cluster's environment does.
GROWTH_VARIABLE = "RUMORRAY_GROWS_TO"
_GROWTH = re.compile(r"nodes=(\d+),CPU=(\d+)(?:,GPU=(\d+))?")


def room_for(wanted: Resources) -> int:
    """How many workers that each want these resources the cluster can ever hold."""

    def room(node: Resources) -> int:
        return int(min(node.get(name, 0) // wanted[name] for name in wanted))

    count, shape = _full_size()
    return max(sum(room(node["Resources"]) for node in _nodes()), count * room(shape))


def worker_resources(workers: int, gpu: bool, most_cpus: int) -> Resources:
    """The most CPUs that each worker can have with all of them still placed, and its GPU."""
    for cpus in range(most_cpus, 0, -1):
        wanted: Resources = {"CPU": cpus, "GPU": 1} if gpu else {"CPU": cpus}
        if (room := room_for(wanted)) >= workers:
            return wanted
    raise UserError(
        f"The cluster has room for {room} workers with {'a GPU' if gpu else 'a CPU'} each, "
        f"not {workers}. {'Drop --gpu' if gpu and not room else 'Lower --workers'}, or add nodes. "
        f"If it autoscales, {GROWTH_VARIABLE} says how far."
    )


def has_several_nodes() -> bool:
    return len(_nodes()) > 1 or _full_size()[0] > 0


def require_shared(places: Sequence[Place]) -> None:
    """Refuse a cache, or any of these places, that is on a disk which some node does not have."""
    here = ray.get_runtime_context().get_node_id()
    others = [node["NodeID"] for node in _nodes() if node["NodeID"] != here]
    if others and isinstance(probe := cache_path("probes", "probe"), Path):
        with publish_file(probe, replace=True) as unique:
            unique.touch()
            if _first_unseen(others, [unique]):
                raise UserError(
                    f"The cluster's nodes do not share the cache, {probe.parents[2]}. Set "
                    f"{CACHE_VARIABLE} to an s3:// address, or to a folder that they all mount."
                )
    if unseen := _first_unseen(others, [path for path in places if isinstance(path, Path)]):
        raise UserError(
            f"Some of the cluster's nodes do not have {unseen}. Keep it at an s3:// address, or "
            "in a folder that they all mount."
        )


def _first_unseen(nodes: list[str], paths: list[Path]) -> Path | None:
    look: Any = ray.remote(lambda path: None if path.exists() else path)
    on_each = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
    looks = [
        look.options(num_cpus=0, scheduling_strategy=node).remote(path)
        for node in on_each
        for path in paths
    ]
    return next(filter(None, ray.get(looks)), None)


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _full_size() -> tuple[int, Resources]:
    """How many worker nodes the autoscaler may start, and what each has."""
    given = os.environ.get(GROWTH_VARIABLE) or "nodes=0,CPU=0"
    if not (found := _GROWTH.fullmatch(given)):
        raise UserError(f"{GROWTH_VARIABLE} must be like nodes=8,CPU=4,GPU=1, not {given!r}.")
    nodes, cpus, gpus = map(int, found.groups("0"))
    return nodes, {"CPU": cpus, "GPU": gpus}
