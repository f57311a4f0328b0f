"""Three convolutional networks over the source's words."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from rumorray.models.layers import masked_max
from rumorray.models.sources.detector import SourceDetector, SourceSettings, WordDropout
from rumorray.models.sources.network import SourceNetwork
from rumorray.models.sources.terms import TermReader
from rumorray.settings import Space, default

_WINDOWS = (3, 4, 5)


class CnnSettings(SourceSettings):
    dropout: float = default(SourceSettings, "dropout", 0.5)
    word_dropout: WordDropout = 0.7
    filters: int = Field(100, ge=1, le=4096)
    """Channels of each convolution."""

    def space(self) -> Space:
        return super().space() | {"word_dropout": [0.1, 0.3, 0.5, 0.7], "filters": [50, 100, 200]}


class _Convolution(nn.Linear):
    """[posts, tokens, inputs] to [posts, tokens, outputs]. Padding counts as zeros."""

    def __init__(self, inputs: int, outputs: int, window: int) -> None:
        super().__init__(window * inputs, outputs)
        self.window = window

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        margins = (0, 0, (self.window - 1) // 2, self.window // 2)
        padded = nn.functional.pad(states * mask[..., None], margins)
        # A matrix product, since a CPU's convolution is compiled anew for every length of batch.
        shifted = [padded[:, at : at + states.shape[1]] for at in range(self.window)]
        return super().forward(torch.cat(shifted, dim=2))


class _Cnn(SourceNetwork):
    def __init__(
        self, settings: CnnSettings, reader: TermReader, classes: int, pooled: int
    ) -> None:
        super().__init__()
        self.embedding = reader.embedding(reader.size, settings.word_dropout)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(pooled, classes))

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.embedding(ids)
        return embedded


class _TextCnn(_Cnn):
    def __init__(self, settings: CnnSettings, reader: TermReader, classes: int) -> None:
        super().__init__(settings, reader, classes, len(_WINDOWS) * settings.filters)
        self.windows = _windows(reader.size, settings.filters)

    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        peaks = [masked_max(window(embedded, mask), mask) for window in self.windows]
        logits: Tensor = self.output(torch.cat(peaks, dim=1).relu())
        return logits


class _DcCnn(_Cnn):
    def __init__(self, settings: CnnSettings, reader: TermReader, classes: int) -> None:
        width = len(_WINDOWS) * settings.filters
        super().__init__(settings, reader, classes, 2 * width)
        self.windows = _windows(reader.size, settings.filters)
        self.attention = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1))

    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        features = torch.cat([window(embedded, mask) for window in self.windows], dim=2).relu()
        weights = self.attention(features).masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
        channels = [masked_max(features, mask), (weights * features).sum(dim=1)]
        logits: Tensor = self.output(torch.cat(channels, dim=1))
        return logits


class _Dpcnn(_Cnn):
    BLOCKS = 7  # with the region embedding, the paper's 15 layers

    def __init__(self, settings: CnnSettings, reader: TermReader, classes: int) -> None:
        size = settings.filters
        super().__init__(settings, reader, classes, size)
        self.region = _Convolution(reader.size, size, 3)
        self.first = nn.ModuleList(_Convolution(size, size, 3) for _ in range(self.BLOCKS))
        self.second = nn.ModuleList(_Convolution(size, size, 3) for _ in range(self.BLOCKS))

    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        states = self.region(embedded, mask)
        for first, second in zip(self.first, self.second, strict=True):
            states = states + second(first(states.relu(), mask).relu(), mask)
            hidden = states.masked_fill(~mask[..., None], -torch.inf).transpose(1, 2)
            halved = nn.functional.max_pool1d(hidden, 3, stride=2, padding=1).transpose(1, 2)
            # A last token at an odd place lies in the window before it, so none is lost.
            mask = mask[:, ::2]
            states = halved.masked_fill(~mask[..., None], 0)
        logits: Tensor = self.output(masked_max(states, mask))
        return logits


def _windows(inputs: int, filters: int) -> nn.ModuleList:
    return nn.ModuleList(_Convolution(inputs, filters, window) for window in _WINDOWS)


class TextCnn(SourceDetector[CnnSettings]):
    """Baseline: windows of 3, 4 and 5 words of the source, max-pooled (Kim 2014)."""

    settings_type = CnnSettings
    shape: ClassVar[Callable[..., SourceNetwork]] = _TextCnn

    reader: TermReader

    def builder(self) -> partial[SourceNetwork]:
        return partial(type(self).shape, self.settings, self.reader, self.classes)


class DcCnn(TextCnn):
    """Baseline: a CNN on the source with max pooling and attention pooling (Ma et al. 2023)."""

    shape = _DcCnn


class Dpcnn(TextCnn):
    """Baseline: a deep pyramid of convolutions on the source (Johnson and Zhang 2017)."""

    shape = _Dpcnn
