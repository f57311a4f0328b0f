"""Layers over sequences that are padded at the end, whose results the padding does not change."""

import torch
from torch import Tensor, nn


class BiRnn(nn.Module):
    """Each direction runs by itself, since torch's packed sequences miss the CPU's fast kernel."""

    def __init__(
        self, kind: type[nn.LSTM | nn.GRU], inputs: int, size: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        widths = [inputs] + [2 * size] * (layers - 1)
        self.ahead = nn.ModuleList(kind(width, size, batch_first=True) for width in widths)
        self.back = nn.ModuleList(kind(width, size, batch_first=True) for width in widths)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[rows, steps, inputs] to [rows, steps, 2 × size]."""
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)[..., None]
        # Not every processor has recurrent kernels in bfloat16.
        with torch.autocast(states.device.type, enabled=False):
            for ahead, back in zip(self.ahead, self.back, strict=True):
                states = self.dropout(states.float())
                backwards = back(states.gather(1, mirror.expand_as(states)))[0]
                restored = backwards.gather(1, mirror.expand_as(backwards))
                states = torch.cat([ahead(states)[0], restored], dim=2)
        return states


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    """[rows, steps, width] to [rows, width]. Every row must have a step."""
    return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
