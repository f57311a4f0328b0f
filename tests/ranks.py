"""The training loop on a process group that outlives one training, which Ray Train's does not."""

import os
import shutil
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import distributed

from rumorray.engine.cluster import SILENT
from rumorray.training.loop import best_weights, train
from rumorray.training.progress import Epoch


class Stopped(Exception):
    pass


def join(meeting, rank, ranks, backend="gloo"):
    places = {"RANK": rank, "WORLD_SIZE": ranks, "LOCAL_RANK": rank}
    os.environ.update(SILENT | {name: str(value) for name, value in places.items()})
    torch.set_num_threads(1)
    distributed.init_process_group(backend, f"file://{meeting}", rank=rank, world_size=ranks)


def train_rank(task, folder, stop=False, device="cpu"):
    """Goes on from the checkpoint in the folder, if any. `stop` ends it after one epoch."""
    worker = _Rank(folder, stop, torch.device(device), resumed=folder.exists())
    distributed.barrier()
    try:
        train(task, worker)
    except Stopped:
        return None
    return best_weights(folder), worker.epochs


@dataclass
class _Rank:
    folder: Path
    stop: bool
    device: torch.device
    resumed: bool
    rank: int = field(default_factory=distributed.get_rank)
    ranks: int = field(default_factory=distributed.get_world_size)
    epochs: list = field(default_factory=list)

    def tell(self, event):
        if isinstance(event, Epoch):
            self.epochs.append(event)

    def keep_checkpoint(self, folder):
        shutil.copytree(folder, self.folder, dirs_exist_ok=True)
        distributed.barrier()
        if self.stop:
            raise Stopped

    def last_checkpoint(self):
        return nullcontext(self.folder if self.resumed else None)
