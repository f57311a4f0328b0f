"""GLAN: attention over a cascade's reposts, and over the users whom training knows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor, from_numpy, nn
from torch.nn.functional import elu, leaky_relu, pad

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import author_names, column
from rumorray.models.backend import Backend
from rumorray.models.cascades.neural import VectorNetworkDetector, VectorNetworkSettings
from rumorray.models.cascades.posts import Posts
from rumorray.models.idmo.batch import Texts
from rumorray.models.idmo.layers import TextCnn
from rumorray.models.network import Batch, Classifier
from rumorray.models.segments import Segments
from rumorray.ragged import Ints, occurrences
from rumorray.settings import Space
from rumorray.text.vectors import Vectors
from rumorray.text.vocabulary import Vocabulary, WordCounts, unpack

_KERNEL, _HEADS = 5, 4


class GlanSettings(VectorNetworkSettings):
    hidden: int = Field(128, ge=_HEADS, le=8192, multiple_of=_HEADS)
    """Features of a post, and of a user."""
    reposts: int = Field(64, ge=1, le=1024)
    """Attention reads this many reposts that have a word, from the first on."""
    min_cascades: int = Field(3, ge=1)
    """A user must take part in this many training cascades to be known."""
    max_users: int = Field(20_000, ge=1)
    """The most users known."""

    def space(self) -> Space:
        return super().space() | {"reposts": [16, 32, 64, 128], "min_cascades": [2, 3, 5]}


@dataclass(frozen=True)
class _Graph(Batch):
    texts: Texts
    read: Tensor  # [cascades, 1 + reposts]: the text of the source and of each repost, or -1
    users: Tensor  # [members]: 0, who is in every cascade, or 1 + a known user's id
    cascades: Segments  # of the members


def _collate(most: int, users: Vocabulary, encoded: pa.Table, labels: Ints) -> _Graph:
    posts = Posts(encoded)
    words = posts.field("text")
    rows = np.flatnonzero((unpack(words)[1] > 0) | (posts.place == 0))
    places = occurrences(posts.cascade[rows])
    rows, places = rows[places <= most], places[places <= most]
    texts = Texts.of(words.take(rows), _KERNEL)
    read = np.full((len(encoded), places.max() + 1), -1)
    read[posts.cascade[rows], places] = texts.of_post.numpy()

    width = len(users.words) + 1
    known = posts.cascade * width + 1 + users.look_up(_names(posts))
    members = np.union1d(known, np.arange(len(encoded)) * width)
    cascades = Segments.of(np.bincount(members // width))
    return _Graph(
        from_numpy(labels), texts, from_numpy(read), from_numpy(members % width), cascades
    )


def _names(posts: Posts) -> pa.Array:
    return author_names(posts.field("author")).fill_null("")


def _count_users(shard: Shard) -> WordCounts:
    posts = Posts(shard.read(["author", "reposts.author"]))
    pairs = pa.table({"word": _names(posts), "posts": posts.cascade})
    counted = pairs.group_by("word").aggregate([("posts", "count_distinct")])
    named = counted.filter(np.asarray(column(counted, "word")) != "")
    return WordCounts(named.rename_columns({"posts_count_distinct": "posts"}), len(posts.table))


class _Glan(Classifier):
    def __init__(self, settings: GlanSettings, vectors: Vectors, users: int, classes: int) -> None:
        super().__init__()
        size, self.dropout = settings.hidden, nn.Dropout(settings.dropout)
        self.cnn = TextCnn(torch.tensor(vectors), size, _KERNEL)
        self.among_reposts = nn.MultiheadAttention(size, _HEADS, batch_first=True)
        self.query, self.gate = nn.Linear(size, size), nn.Linear(2 * size, 1)
        self.users = nn.Embedding(users + 1, size)
        nn.init.normal_(self.users.weight, std=0.02)
        self.of_user, self.of_post = nn.Linear(size, _HEADS), nn.Linear(size, _HEADS)
        self.output = nn.Linear(2 * size, classes)

    def logits(self, batch: _Graph) -> Tensor:
        local = self._local(batch)
        logits: Tensor = self.output(
            self.dropout(torch.cat([local, self._global(batch, local)], 1))
        )
        return logits

    def _local(self, batch: _Graph) -> Tensor:
        """The source, gated with the reposts that it attends to. It stands among them itself."""
        features = batch.texts.tokens.max(self.cnn(batch.texts, pooled=False))
        posts = pad(features, (0, 0, 0, 1))[batch.read]  # the row of zeros is text -1
        source, absent = posts[:, 0], pad(batch.read[:, 1:] < 0, (1, 0))
        refined = posts + self.among_reposts(posts, posts, posts, absent, need_weights=False)[0]
        scores = (refined @ self.query(source)[..., None]) / source.shape[1] ** 0.5
        weights = scores.masked_fill(absent[..., None], -torch.inf).softmax(dim=1)
        reposts = (weights * refined).sum(dim=1)
        share = self.gate(torch.cat([source, reposts], dim=1)).sigmoid()
        mixed: Tensor = share * source + (1 - share) * reposts
        return mixed

    def _global(self, batch: _Graph, local: Tensor) -> Tensor:
        """Graph attention from a post to its users, whose vectors hold what training saw."""
        users, cascades = self.users(batch.users), batch.cascades
        scores = leaky_relu(self.of_user(users) + self.of_post(local)[cascades.owners], 0.2)
        weights = (scores - cascades.max(scores.detach())[cascades.owners]).exp()
        weights = self.dropout(weights / cascades.sum(weights)[cascades.owners])
        by_head = users.unflatten(1, (_HEADS, -1)) * weights[..., None]
        return elu(cascades.sum(by_head.flatten(1)))


class Glan(VectorNetworkDetector[GlanSettings]):
    """Baseline: attention over the reposts, and over the graph of users (Yuan et al. 2019)."""

    settings_type = GlanSettings
    needs = ("text", "author", "reposts.text", "reposts.author")
    requires = ("reposts.author",)

    users: Vocabulary

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        counts = WordCounts.total(backend.map_shards(_count_users, train.shards, "Counting users"))
        self.users = Vocabulary.fit(counts, self.settings.min_cascades, self.settings.max_users)
        super().fit(train, validation, backend)

    def builder(self) -> Callable[[], Classifier]:
        sizes = len(self.users.words), self.classes
        return partial(_Glan, self.settings, self.lexicon.vectors, *sizes)

    def collator(self) -> partial[_Graph]:
        return partial(_collate, self.settings.reposts, self.users)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.users.save(folder / "users.parquet")

    def load(self, folder: Path) -> Self:
        self.users = Vocabulary.load(folder / "users.parquet")
        return super().load(folder)
