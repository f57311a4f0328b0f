"""Bi-GCN: graph convolutions down and up the tree of reposts."""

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
)
from rumorray.models.cascades.posts import Posts
from rumorray.models.network import Batch, Classifier
from rumorray.models.segments import Segments
from rumorray.ragged import Floats, Ints
from rumorray.settings import Space


class BiGcnSettings(PrefixNetworkSettings):
    hidden: int = Field(64, ge=1, le=8192)
    """Features of a post after each convolution."""
    drop_edge: float = Field(0.2, ge=0, lt=1)
    """Share of the tree's edges that training hides."""

    def space(self) -> Space:
        return super().space() | {"hidden": [32, 64, 128], "drop_edge": [0, 0.2, 0.4]}


@dataclass(frozen=True)
class _Trees(Batch):
    posts: Bags
    sources: Bags
    cascades: Segments  # of the posts
    children: Tensor  # [edges]
    parents: Tensor  # [edges]


def _collate(idf: Floats, encoded: pa.Table, labels: Ints) -> _Trees:
    posts = Posts(encoded)
    counts = posts.counts(np.arange(len(posts.place)), len(posts.place), len(idf))
    children = np.flatnonzero(posts.place)
    return _Trees(
        labels=from_numpy(labels),
        posts=Bags.of(counts, idf),
        sources=Bags.of(counts[posts.sources], idf),
        cascades=Segments.of(posts.sizes),
        children=from_numpy(children),
        parents=from_numpy(posts.parents()[children]),
    )


class _Direction(nn.Module):
    """Two convolutions along the edges. The source is joined to every post after each."""

    def __init__(self, settings: BiGcnSettings, words: int) -> None:
        super().__init__()
        size, self.drop_edge = settings.hidden, settings.drop_edge
        self.first, self.first_bias = BagLayer(words, size), nn.Parameter(torch.zeros(size))
        # A layer over [post, source] is a layer over each, and the source's is taken once.
        self.of_post, self.of_source = nn.Linear(size, size, bias=False), BagLayer(words, size)
        self.second_bias = nn.Parameter(torch.zeros(size))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, trees: _Trees, senders: Tensor, receivers: Tensor) -> Tensor:
        """[cascades, 2 × hidden]"""
        cascades = trees.cascades
        kept = torch.ones(len(senders), device=senders.device)
        if self.training:
            kept = kept.bernoulli(1 - self.drop_edge)
        scale = kept.new_ones(len(cascades.owners)).index_add(0, receivers, kept).rsqrt()[:, None]
        along = kept[:, None] * scale[senders] * scale[receivers]

        def convolve(features: Tensor) -> Tensor:
            """Kipf and Welling's D^-½ (A + I) D^-½."""
            messages = features.index_select(0, senders) * along
            return (features * scale**2).index_add_(0, receivers, messages)

        first = convolve(self.first(trees.posts)) + self.first_bias
        source = self.dropout(self.of_source(trees.sources)).index_select(0, cascades.owners)
        second = (convolve(self.of_post(first.relu()) + source) + self.second_bias).relu()
        mean = cascades.sum(second) / cascades.sum(torch.ones_like(scale))
        return torch.cat([mean, first[cascades.starts]], dim=1)


class _BiGcn(Classifier):
    def __init__(self, settings: BiGcnSettings, words: int, classes: int) -> None:
        super().__init__()
        self.down, self.up = _Direction(settings, words), _Direction(settings, words)
        self.output = nn.Sequential(
            nn.Dropout(settings.dropout), nn.Linear(4 * settings.hidden, classes)
        )

    def logits(self, batch: _Trees) -> Tensor:
        down = self.down(batch, batch.parents, batch.children)
        up = self.up(batch, batch.children, batch.parents)
        logits: Tensor = self.output(torch.cat([down, up], dim=1))
        return logits


class BiGcn(PrefixNetworkDetector[BiGcnSettings]):
    """Baseline: graph convolutions down and up the tree of reposts (Bian et al. 2020)."""

    settings_type = BiGcnSettings
    needs = ("text", "reposts.text", "reposts.id", "reposts.parent")
    requires = ("reposts.parent",)

    def builder(self) -> Callable[[], Classifier]:
        return partial(_BiGcn, self.settings, len(self.vocabulary.words), self.classes)

    def collator(self) -> partial[_Trees]:
        return partial(_collate, self.vocabulary.idf)
