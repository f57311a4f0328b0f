"""The Transformer and the BiLSTM, over posts that are padded at the end."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Transformer(nn.Module):
    def __init__(
        self, layers: int, width: int, heads: int, dropout: float, recompute: bool
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(width, heads, dropout) for _ in range(layers))
        self.recompute = recompute

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[posts, tokens, width] to the same."""
        for layer in self.layers:
            if self.recompute and self.training:
                # The other form compares the shapes of weights that ZeRO 3 has put away by then.
                states = checkpoint(layer, states, mask, use_reentrant=True)
            else:
                states = layer(states, mask)
        return states


class _Layer(nn.Module):
    """Normalised before each part, which trains from nothing without a long warm-up.

    The attention weights have no dropout, which on a CPU would rule out the fused kernel.
    """

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, width),
            nn.Dropout(dropout),
        )
        # A new layer passes its input on nearly as it is, or its noise would drown the words.
        for last in (self.merge[0], self.feed_forward[3]):
            for parameter in last.parameters():
                parameter.data *= 0.01

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # Each is [posts, heads, tokens, width of a head].
        query, key, value = (
            self.project(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, mask[:, None, None]
        )
        states = states + self.merge(attended.transpose(1, 2).flatten(2))
        changed: Tensor = states + self.feed_forward(states)
        return changed


def positions(like: Tensor) -> Tensor:
    """Vaswani's sinusoids [tokens, width], for states [posts, tokens, width]."""
    _, tokens, width = like.shape
    rates = 10_000 ** -(torch.arange(0, width, 2, device=like.device) / width)
    angles = torch.arange(tokens, device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)
