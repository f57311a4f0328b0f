"""Two ways to take the same optimiser step on many ranks: DDP and DeepSpeed ZeRO."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import distributed, nn

from rumorray.models.network import Batch, NetworkSettings, Weights
from rumorray.training.step import WeightedStep


class Strategy(Protocol):
    """Every rank must make the same calls in the same order."""

    def step(self, batch: Batch, share: float, last: bool) -> None:
        """Add one pass's gradient, and after a step's last pass change the weights."""

    def weights(self) -> Weights:
        """The network's whole state, however it is spread over ranks."""

    def save(self, folder: Path) -> None:
        """Write this rank's part of what training needs to go on."""

    def load(self, folder: Path) -> None:
        """Go on from the parts that all ranks wrote."""


def choose_strategy(
    module: WeightedStep, optimizer: torch.optim.Optimizer, settings: NetworkSettings
) -> Strategy:
    kind = DataParallel if settings.strategy == "ddp" else Zero
    return kind(module, optimizer, settings)


class DataParallel:
    """Every rank holds everything, and gradients are averaged."""

    def __init__(
        self, module: WeightedStep, optimizer: torch.optim.Optimizer, settings: NetworkSettings
    ) -> None:
        self.module, self.optimizer, self.settings = module, optimizer, settings
        self.wrapped: Any = module
        if distributed.is_initialized() and distributed.get_world_size() > 1:
            self.wrapped = nn.parallel.DistributedDataParallel(module, broadcast_buffers=False)

    def step(self, batch: Batch, share: float, last: bool) -> None:
        with nullcontext() if last or self.wrapped is self.module else self.wrapped.no_sync():
            self.wrapped(batch, share).backward()
        if last:
            nn.utils.clip_grad_norm_(self.module.parameters(), self.settings.max_gradient_norm)
            self.optimizer.step()
            self.optimizer.zero_grad()

    def weights(self) -> Weights:
        return self.module.network.state_dict()

    def save(self, folder: Path) -> None:
        if not distributed.is_initialized() or distributed.get_rank() == 0:
            state = {"module": self.module.state_dict(), "optimizer": self.optimizer.state_dict()}
            torch.save(state, folder / "state.pt")

    def load(self, folder: Path) -> None:
        state = torch.load(folder / "state.pt", map_location="cpu", weights_only=True)
        self.module.load_state_dict(state["module"])
        self.optimizer.load_state_dict(state["optimizer"])


class Zero:
    """DeepSpeed shards the optimiser (stage 1), the gradients (2) and the weights (3)."""

    def __init__(
        self, module: WeightedStep, optimizer: torch.optim.Optimizer, settings: NetworkSettings
    ) -> None:
        import deepspeed

        # Otherwise DeepSpeed compiles a shared-memory transport, and fails without a compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        size = sum(parameter.numel() for parameter in module.parameters())
        config = {
            # Batches are cut by our own loop; DeepSpeed only insists on being told a size.
            "train_micro_batch_size_per_gpu": 1,
            "gradient_accumulation_steps": settings.accumulation,
            "gradient_clipping": settings.max_gradient_norm,
            "zero_allow_untested_optimizer": True,  # RMSprop
            "zero_optimization": {
                "stage": int(settings.strategy.removeprefix("zero")),
                "reduce_bucket_size": min(size, 500_000_000),
            },
        }
        self.module = module
        self.engine = deepspeed.initialize(model=module, optimizer=optimizer, config=config)[0]

    def step(self, batch: Batch, share: float, last: bool) -> None:
        # DeepSpeed counts the passes itself. Their gradients are to add up, not to be averaged.
        self.engine.backward(self.engine(batch, share), scale_wrt_gas=False)
        self.engine.step()

    def weights(self) -> Weights:
        from deepspeed import zero

        with zero.GatheredParameters(list(self.module.parameters())):
            return {name: value.clone() for name, value in self.module.network.state_dict().items()}

    def save(self, folder: Path) -> None:
        self.engine.save_checkpoint(str(folder), tag="zero", save_latest=False)

    def load(self, folder: Path) -> None:
        self.engine.load_checkpoint(str(folder), tag="zero")
