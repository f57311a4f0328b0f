"""What a neural model hands to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

import pyarrow as pa
import torch
from pydantic import Field
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from rumorray.corpus.corpus import Shard
from rumorray.errors import UserError
from rumorray.models.backend import Pace
from rumorray.models.contract import DetectorSettings
from rumorray.ragged import Floats, Ints
from rumorray.settings import Space

Weights = dict[str, Tensor]
Optimizer = Literal["adam", "rmsprop"]
Schedule = Literal["constant", "linear"]


class NetworkSettings(DetectorSettings):
    """The settings of the training loop, which every neural model has."""

    epochs: int = Field(30, ge=1)
    """The most passes over the training split."""
    patience: int = Field(5, ge=1)
    """Stop after this many epochs without a better validation loss."""
    batch_size: int = Field(32, ge=1)
    """Cascades in a step, over all workers together."""
    batch_posts: int = Field(50_000, ge=1)
    """Posts in a step. Training reads no more than this of one cascade."""
    optimizer: Optimizer = "adam"
    """Adam, or RMSprop."""
    learning_rate: float = Field(2e-3, gt=0)
    """The optimiser's step size."""
    schedule: Schedule = "constant"
    """`linear` raises the step size over the first tenth of the epochs, then lowers it to zero."""
    l2: float = Field(6e-5, ge=0)
    """Weight decay."""
    max_gradient_norm: float = Field(1.0, gt=0)
    """Longer gradients are cut to this length."""
    averaging: float = Field(0.5, ge=0, lt=1)
    """What is validated and kept is a running mean of epochs, with this share for the past."""
    strategy: Literal["ddp", "zero1", "zero2", "zero3"] = "ddp"
    """Plain data-parallel, or a stage of DeepSpeed ZeRO."""
    precision: Literal["fp32", "bf16"] = "fp32"
    """`bf16` is mixed precision. It pays in a large network, where the chip has bfloat16."""
    accumulation: int = Field(1, ge=1)
    """Each worker takes its part of a step in this many passes: the same step, in less memory."""

    def check(self, local: bool, gpu: bool) -> None:
        if self.strategy != "ddp" and local:
            raise UserError(
                "DeepSpeed runs on the workers of `train`. Drop --local, or set strategy=ddp."
            )
        if self.strategy != "ddp" and not find_spec("deepspeed"):
            raise UserError("DeepSpeed is not installed. Install rumorray's `deepspeed` extra.")
        if gpu and local and not torch.cuda.is_available():
            raise UserError("torch finds no CUDA device on this machine. Drop --gpu.")

    def space(self) -> Space:
        rate = self.learning_rate
        return {"learning_rate": {"low": rate / 4, "high": rate * 4, "log": True}}


class Tensors:
    """A dataclass whose tensors, nested ones included, move to a device together."""

    def to(self, device: torch.device) -> Self:
        return self._with_each(lambda tensor: tensor.to(device, non_blocking=True))

    def pinned(self, device: torch.device) -> Self:
        with torch.cuda.device(device):  # in a new thread, torch would take GPU 0
            return self._with_each(Tensor.pin_memory)

    def _with_each(self, change: Callable[[Tensor], Tensor]) -> Self:
        fields = dict(vars(self))
        for name, part in fields.items():
            if isinstance(part, Tensor | Tensors):
                fields[name] = change(part) if isinstance(part, Tensor) else part._with_each(change)
        return type(self)(**fields)


@dataclass(frozen=True)
class Batch(Tensors):
    """The input of a step. A network's own batch adds its fields."""

    labels: Tensor  # [cascades]


class Objectives(NamedTuple):
    """A batch's losses, and the representation that they are all computed from."""

    losses: Tensor  # [cascades, objectives]
    shared: Tensor  # any shape; no element of it may belong to two cascades


class Network(nn.Module, ABC):
    """A module that knows its objectives, and nothing of optimisers or workers."""

    objective_names: tuple[str, ...]

    @abstractmethod
    def forward(self, batch: Any, weights: Tensor) -> Objectives:
        """The training losses. `weights` is the latest λ, for objectives that depend on it."""

    @abstractmethod
    def validation_loss(self, batch: Any) -> Tensor:
        """The loss [cascades] by which epochs are compared."""


class Classifier(Network):
    """A network whose one objective is the cross-entropy of its logits."""

    objective_names: tuple[str, ...] = ("accuracy",)

    @abstractmethod
    def logits(self, batch: Any) -> Tensor:
        """[cascades, classes]."""

    def forward(self, batch: Any, weights: Tensor) -> Objectives:
        logits = self.logits(batch)
        return Objectives(self.loss(logits, batch.labels)[:, None], logits)

    def validation_loss(self, batch: Any) -> Tensor:
        return self.loss(self.logits(batch), batch.labels)

    @torch.no_grad()
    def scores(self, batch: Any) -> Floats:
        return self.logits(batch).double().numpy()

    @staticmethod
    def loss(logits: Tensor, labels: Tensor) -> Tensor:
        # Smoothed, or a few confident errors would end training while accuracy still rises.
        return nn.functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1)


Module = TypeVar("Module", bound=Network)


class Trained(ABC, Generic[Module]):
    """The part of a detector that holds a network."""

    network: Module

    @abstractmethod
    def builder(self) -> Callable[[], Module]:
        """What makes the untrained network. It is sent to the workers."""

    def adopt(self, weights: Weights) -> None:
        self.network = self.builder()().eval()
        self.network.load_state_dict(weights)

    def save_weights(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "network.safetensors")

    def load_weights(self, folder: Path) -> None:
        self.adopt(load_file(folder / "network.safetensors"))


@dataclass(frozen=True)
class NetworkTask:
    """One training. Everything in it can be pickled and sent to a worker."""

    build: Callable[[], Network]
    collate: Callable[[pa.Table, Ints], Batch]
    """Rows of the shards and their classes, as a batch."""
    train: Sequence[Shard]
    """Shards of any columns. One named `reposts` counts towards a batch's budget of posts."""
    validation: Sequence[Shard]
    settings: NetworkSettings
    seed: int
    weights: tuple[float, ...] | None = (1.0,)
    """λ, the weight of each objective, or None to solve for it at every step."""
    bounds: tuple[float, ...] = (0.0,)
    """The least weight that the solver may give each objective."""
    lengths: Callable[[pa.Table], Ints] | None = None
    """Each row's length, for a network that pads: rows of like length then share a batch."""
    cut_share: float = 0
    """Share of the cascades whose reposts are cut short at random, anew in each epoch."""
    most_reposts: int | None = None
    """How many of a cascade's reposts are read, if fewer than a batch holds."""
    pace: Pace = Pace()
    """What a sweep's trial must keep up with."""
