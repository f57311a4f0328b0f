"""The CNN, the spatial attention and the GRU, each over ragged input."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from rumorray.models.idmo.batch import Texts
from rumorray.models.segments import Segments
from rumorray.ragged import Ints, offsets_of, owners_of, pack, spans

_ATTENTION_KERNEL = 7
# On a CPU, a feature map of this many tokens stays in the cache between being made and pooled.
_TOKENS_AT_ONCE, _TOKENS_ON_A_GPU = 4096, 1 << 20


class TextCnn(nn.Module):
    """A convolution over frozen word vectors (equation 6).

    A word that stands a thousand times in a batch is multiplied with the kernel once, into a
    table. The convolution at a token is then the sum of one row of it for each tap.
    """

    def __init__(self, vectors: Tensor, channels: int, kernel: int) -> None:
        super().__init__()
        size = vectors.shape[1]
        # Unit vectors, scaled so that each coordinate has variance 1. They are saved apart.
        self.vectors = nn.Buffer(vectors * size**0.5, persistent=False)
        self.taps = nn.Linear(size, kernel * channels, bias=False)
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, texts: Texts, pooled: bool) -> Tensor:
        """The feature map [tokens, channels], or its maximum (equation 7) [texts, channels]."""
        table = self._table(texts)
        responses: Tensor
        if not pooled:
            responses = embedding_bag(texts.windows, table, mode="sum")
        elif torch.is_grad_enabled():
            responses = _StrongestResponse.apply(table, texts)  # type: ignore[no-untyped-call]
        else:
            responses = torch.cat([some.max(found) for some, _, found in _responses(table, texts)])
        return (responses + self.bias).relu()

    def _table(self, texts: Texts) -> Tensor:
        """Row `word * kernel + tap` is what the word adds there. A last word of zeros follows."""
        table: Tensor = self.taps(pad(self.vectors[texts.words], (0, 0, 0, 1)))
        return table.float().view(-1, len(self.bias))  # pooling works on the bits of a float32


class SpatialAttention(nn.Module):
    """A weight for each word, from the largest and the mean feature around it (equation 9)."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(2, 1, _ATTENTION_KERNEL, padding="same")

    def forward(self, features: Tensor, tokens: Segments) -> Tensor:
        """[tokens, channels] to [tokens]. The texts lie in one line, with gaps between them."""
        gap = _ATTENTION_KERNEL // 2
        at = torch.arange(len(features), device=features.device) + tokens.owners * gap
        pooled = torch.stack([features.amax(dim=1), features.mean(dim=1)])  # [2, tokens]
        line = features.new_zeros(2, len(features) + (len(tokens) + 1) * gap)
        scores: Tensor = self.convolution(line.index_copy(1, at, pooled))
        return scores[0, at].sigmoid()


class RaggedGru(nn.GRU):
    """torch's GRU over sequences of unequal length.

    Each stretch of time in which no sequence ends is one dense block. A PackedSequence would do
    the same work, but its backward pass on a CPU takes time quadratic in the length. It is a
    subclass because under ZeRO stage 3 every rank must call each module equally often.
    """

    def __init__(self, size: int) -> None:
        super().__init__(size, size)

    def forward(self, inputs: Tensor, lengths: Ints, initial: Tensor) -> Tensor:  # type: ignore[override]
        """The states [sequences + inputs, size]: each sequence's initial one, then one a step."""
        if not len(inputs):
            # A step of no rows: ranks wait for each other's gradient of every parameter.
            return torch.cat([initial, super().forward(inputs[None])[0][0]])
        longest_first = np.argsort(-lengths, kind="stable")
        running = len(lengths) - np.bincount(lengths).cumsum()[:-1]  # sequences at each time
        time, sequence = owners_of(running), longest_first[spans(0, running)]
        blocks = [(len(list(times)), int(width)) for width, times in groupby(running)]
        by_time = _rows(inputs, offsets_of(lengths)[sequence] + time)

        states, hidden = [initial], _rows(initial, longest_first)[None]
        parts = by_time.split([length * width for length, width in blocks])
        for part, (length, width) in zip(parts, blocks, strict=True):
            output, hidden = super().forward(part.view(length, width, -1), hidden[:, :width])
            states.append(output.flatten(0, 1))
        firsts = offsets_of(lengths + 1)[:-1]
        return _rows(torch.cat(states), np.argsort(np.append(firsts, firsts[sequence] + 1 + time)))


def _rows(values: Tensor, rows: Ints) -> Tensor:
    """Indexing by an array would make a GPU wait until it has been copied."""
    return values.index_select(0, torch.from_numpy(rows).to(values.device, non_blocking=True))


class _StrongestResponse(torch.autograd.Function):
    """Convolution and max pooling as one operation, which never holds the whole feature map.

    Only the token that wins a maximum has a gradient, so the winners are all that it keeps.
    """

    @staticmethod
    def forward(ctx: Any, table: Tensor, texts: Texts) -> Tensor:
        ctx.shape, ctx.winners, maxima = table.shape, [], []
        for some, windows, found in _responses(table, texts):
            strongest, places = some.max_and_place_(found)
            maxima.append(strongest)
            ctx.winners.append((windows, some.starts[:, None] + places))
        return torch.cat(maxima)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        of_table = gradient.new_zeros(ctx.shape)
        parts = gradient.split([len(winners) for _, winners in ctx.winners])
        for (windows, winners), part in zip(ctx.winners, parts, strict=True):
            for rows in windows.T.contiguous():
                of_table.scatter_add_(0, rows.take(winners), part)
        return of_table, None


def _responses(table: Tensor, texts: Texts) -> Iterator[tuple[Segments, Tensor, Tensor]]:
    """A few texts at a time: their segments, their windows and the convolution over those."""
    sizes = texts.tokens.sizes
    bounds, most = offsets_of(sizes), _TOKENS_AT_ONCE if table.is_cpu else _TOKENS_ON_A_GPU
    for some in list(pack(sizes, most, len(sizes))) or [slice(0, 0)]:
        rows = slice(int(bounds[some.start]), int(bounds[some.stop]))
        windows = texts.windows[rows]
        yield texts.tokens.part(some, rows), windows, embedding_bag(windows, table, mode="sum")
