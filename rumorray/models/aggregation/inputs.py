"""A prefix as the two matrices that the network reads. Both are measured on the prefix alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from torch import Tensor, from_numpy

from rumorray.corpus.schema import column
from rumorray.features.tree import layers_of
from rumorray.models.aggregation.settings import AggregationSettings
from rumorray.models.cascades.posts import Posts
from rumorray.models.network import Batch
from rumorray.ragged import Floats, Ints, nest, offsets_of, owners_of, sizes_of, spans

LAYERS, BINS = 4, 100


@dataclass(frozen=True)
class Inputs(Batch):
    keywords: Tensor  # group after group
    starts: Tensor  # [cascades × groups]: each group's first keyword
    growth: Tensor  # [cascades, layers, bins]


def measure(settings: AggregationSettings, idf: Floats, posts: Posts) -> pa.Table:
    growth = pa.FixedSizeListArray.from_arrays(_growth(posts).ravel(), LAYERS * BINS)
    return pa.table({"keywords": _keywords(settings, idf, posts), "growth": growth})


def collate(measured: pa.Table, labels: Ints) -> Inputs:
    groups = column(measured, "keywords").flatten()
    growth = np.array(column(measured, "growth").flatten()).reshape(-1, LAYERS, BINS)
    parts = labels, np.array(groups.flatten(), np.int64), offsets_of(sizes_of(groups))[:-1], growth
    return Inputs(*map(from_numpy, parts))


def group_count(settings: AggregationSettings) -> int:
    return settings.groups + bool(settings.source_keywords)


def _keywords(settings: AggregationSettings, idf: Floats, posts: Posts) -> pa.ListArray:
    """The words of highest TF × IDF in each group (algorithm 1)."""
    count, groups = group_count(settings), posts.groups(settings.groups)
    most = np.full((len(posts.table), count), settings.keywords)
    if settings.source_keywords:
        groups = np.where(posts.place > 0, groups + posts.cascade + 1, posts.cascade * count)
        most[:, 0] = settings.source_keywords
    counts = posts.counts(groups, most.size, len(idf))
    sizes = np.diff(counts.indptr)
    best_first = np.lexsort((-counts.data * idf[counts.indices], owners_of(sizes)))
    kept = np.minimum(sizes, most.ravel())
    words = counts.indices[best_first[spans(counts.indptr[:-1], kept)]]
    return nest(nest(pa.array(words, pa.int32()), kept), np.full(len(posts.table), count))


def _growth(posts: Posts) -> np.ndarray:
    """log(1 + new posts) of each layer, in bins of log time up to the prefix's latest repost."""
    layer = layers_of(posts.parents(), deepest=LAYERS + 1) - 1
    rows = np.flatnonzero((layer >= 0) & (layer < LAYERS) & ~np.isnan(posts.delays))
    cascade = posts.cascade[rows]
    along = np.log10(1 + posts.delays[rows]) / np.log10(2 + posts.ages[cascade])
    cells = (cascade * LAYERS + layer[rows]) * BINS + (along * BINS).astype(int)
    return np.log1p(
        np.bincount(cells, minlength=len(posts.table) * LAYERS * BINS), dtype=np.float32
    )
