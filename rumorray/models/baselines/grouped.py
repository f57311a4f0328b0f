"""CAMI and GRU-2: two networks over a cascade's posts in equal groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor, from_numpy, nn

from rumorray.models.cascades.neural import (
    BagLayer,
    Bags,
    PrefixNetworkDetector,
    PrefixNetworkSettings,
    VectorNetworkDetector,
    VectorNetworkSettings,
)
from rumorray.models.cascades.posts import Posts
from rumorray.models.network import Batch, Classifier
from rumorray.ragged import Floats, Ints
from rumorray.settings import Space, default
from rumorray.text.vectors import Vectors


class CamiSettings(VectorNetworkSettings):
    epochs: int = default(VectorNetworkSettings, "epochs", 30)
    groups: int = Field(20, ge=10, le=1000)
    """Groups of equally many posts."""

    def space(self) -> Space:
        return super().space() | {"groups": [10, 20, 40]}


class Gru2Settings(PrefixNetworkSettings):
    groups: int = Field(20, ge=1, le=1000)
    """Groups of equally many posts, each a step of the GRU."""
    hidden: int = Field(100, ge=1, le=8192)
    """The size of the embedding, and of both layers of the GRU."""

    def space(self) -> Space:
        return super().space() | {"groups": [10, 20, 40], "hidden": [50, 100, 200]}


@dataclass(frozen=True)
class _Groups(Batch):
    bags: Bags  # [cascades × groups]
    filled: Tensor  # [cascades]: how many of the groups have a post


def _collate(groups: int, idf: Floats, encoded: pa.Table, labels: Ints) -> _Groups:
    posts = Posts(encoded)
    counts = posts.counts(posts.groups(groups), len(encoded) * groups, len(idf))
    filled = from_numpy(np.minimum(posts.sizes, groups))
    return _Groups(from_numpy(labels), Bags.of(counts, idf), filled)


class _Cami(Classifier):
    """Two wide convolutions along the groups, of 6 and 4 maps, each followed by k-max pooling."""

    def __init__(self, settings: CamiSettings, vectors: Vectors, classes: int) -> None:
        super().__init__()
        self.vectors = nn.Buffer(torch.tensor(vectors) * vectors.shape[1] ** 0.5, persistent=False)
        self.first = nn.Conv2d(1, 6, (1, 7), padding=(0, 6))
        self.second = nn.Conv2d(6, 4, (1, 5), padding=(0, 4))
        pooled = 4 * vectors.shape[1] * 5
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(pooled, classes))

    def logits(self, batch: _Groups) -> Tensor:
        paragraphs = batch.bags.times(self.vectors).unflatten(0, (len(batch.labels), -1))
        maps = paragraphs.transpose(1, 2)[:, None] / 3  # [cascades, 1, dimensions, groups]
        maps = _k_max(self.first(maps), maps.shape[3] // 2).tanh()
        logits: Tensor = self.output(_k_max(self.second(maps), 5).tanh().flatten(1))
        return logits


def _k_max(maps: Tensor, k: int) -> Tensor:
    """The k largest of each row, by size. In their own order, rounding would settle near ties."""
    return maps.topk(k).values


class _Gru2(Classifier):
    def __init__(self, settings: Gru2Settings, words: int, classes: int) -> None:
        super().__init__()
        size, dropout = settings.hidden, settings.dropout
        self.embedding = nn.Sequential(BagLayer(words, size), nn.Dropout(dropout))
        self.gru = nn.GRU(size, size, num_layers=2, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(size, classes))

    def logits(self, batch: _Groups) -> Tensor:
        states, _ = self.gru(self.embedding(batch.bags).unflatten(0, (len(batch.labels), -1)))
        logits: Tensor = self.output(
            states[torch.arange(len(states), device=states.device), batch.filled - 1]
        )
        return logits


class Cami(VectorNetworkDetector[CamiSettings]):
    """Baseline: a CNN with k-max pooling over 20 groups of posts (Yu et al. 2017)."""

    settings_type = CamiSettings
    needs = ("text", "reposts.text")

    def builder(self) -> Callable[[], Classifier]:
        return partial(_Cami, self.settings, self.lexicon.vectors, self.classes)

    def collator(self) -> partial[_Groups]:
        return partial(_collate, self.settings.groups, self.vocabulary.idf)


class Gru2(PrefixNetworkDetector[Gru2Settings]):
    """Baseline: a GRU of two layers over the TF-IDF of groups of posts (Ma et al. 2016)."""

    settings_type = Gru2Settings
    needs = ("text", "reposts.text")

    def builder(self) -> Callable[[], Classifier]:
        return partial(_Gru2, self.settings, len(self.vocabulary.words), self.classes)

    def collator(self) -> partial[_Groups]:
        return partial(_collate, self.settings.groups, self.vocabulary.idf)
