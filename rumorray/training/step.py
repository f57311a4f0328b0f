"""One weighted loss from a network's objectives. This is the module that DDP or DeepSpeed wraps."""

import numpy as np
import torch
from torch import Tensor, distributed, nn

from rumorray.models.network import Batch, Network, NetworkSettings, NetworkTask
from rumorray.training.solver import min_norm, scale_free


def mixed_precision(settings: NetworkSettings, device: torch.device) -> torch.autocast:
    """Products in bfloat16 if the settings say so. Weights and gradients stay in float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=settings.precision == "bf16")


class WeightedStep(nn.Module):
    """Σ λᵢ Lᵢ (equation 20), with λ fixed or solved for each batch.

    The solver runs inside `forward`, because DeepSpeed hangs hooks on whatever `forward` returns
    and a gradient taken outside would trip them.
    """

    def __init__(self, network: Network, task: NetworkTask) -> None:
        super().__init__()
        self.network, self.settings = network, task.settings
        self.solving = task.weights is None
        bounds = np.array(task.bounds)
        first = task.weights or bounds + (1 - bounds.sum()) / len(bounds)
        self.bounds = nn.Buffer(torch.from_numpy(bounds), persistent=False)
        self.weights = nn.Buffer(torch.tensor(first, dtype=torch.float32))
        self.losses = torch.zeros(len(first))

    def forward(self, batch: Batch, share: float) -> Tensor:
        """`share` is what each cascade counts for, so that the mean over ranks is the batch's."""
        with mixed_precision(self.settings, self.weights.device):
            objectives = self.network(batch, self.weights)
        losses: Tensor = objectives.losses.float().sum(dim=0) * share
        if self.solving:
            self.weights.copy_(self._solve(losses, objectives.shared))
        self.losses = losses.detach()
        return self.weights @ losses

    def _solve(self, losses: Tensor, shared: Tensor) -> Tensor:
        gradients = [torch.autograd.grad(loss, shared, retain_graph=True)[0] for loss in losses]
        flat = torch.stack(gradients).flatten(1).double()
        gram = flat @ flat.T
        if distributed.is_initialized():
            # Ranks hold different cascades, so their Gram matrices add up to the whole batch's.
            distributed.all_reduce(gram)
        # A gradient that has diverged is reported at the epoch's end, not by the solver.
        gram = gram.nan_to_num(nan=0, posinf=0, neginf=0)
        return min_norm(scale_free(gram), self.bounds.double())
