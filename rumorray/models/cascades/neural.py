"""A detector around one network that reads a whole prefix."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor, from_numpy, nn

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.models.backend import Backend
from rumorray.models.cascades.detector import CascadeDetector, CascadeSettings
from rumorray.models.cascades.posts import Posts
from rumorray.models.lexicon import Lexicon, WordSettings, fit_lexicon
from rumorray.models.network import (
    Batch,
    Classifier,
    NetworkSettings,
    NetworkTask,
    Tensors,
    Trained,
)
from rumorray.ragged import Floats, Ints
from rumorray.settings import Space, default


class PrefixNetworkSettings(NetworkSettings, CascadeSettings):
    epochs: int = default(NetworkSettings, "epochs", 20)
    patience: int = default(NetworkSettings, "patience", 3)
    dropout: float = Field(0.5, ge=0, lt=1)
    """Share of a layer's outputs that training hides."""
    cut_share: float = Field(0.5, ge=0, le=1)
    """Share of the cascades that an epoch cuts short at random. 0 trains on whole ones alone."""

    def space(self) -> Space:
        return super().space() | {
            "dropout": {"low": 0.2, "high": 0.7, "step": 0.05},
            "l2": {"low": 1e-6, "high": 1e-3, "log": True},
        }


class VectorNetworkSettings(PrefixNetworkSettings):
    text: WordSettings = WordSettings()

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.text.check()


Config = TypeVar("Config", bound=PrefixNetworkSettings)
VectorConfig = TypeVar("VectorConfig", bound=VectorNetworkSettings)


class PrefixNetworkDetector(CascadeDetector[Config], Trained[Classifier]):
    """Subclasses write `builder` and `collator`."""

    @abstractmethod
    def collator(self) -> Callable[[pa.Table, Ints], Batch]:
        """What makes a batch of encoded cascades. It is sent to the workers."""

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        shards = self.prepare(train, validation, backend)
        task = NetworkTask(
            self.builder(),
            self.collator(),
            *shards,
            self.settings,
            self.seed,
            cut_share=self.settings.cut_share,
        )
        self.adopt(backend.train_network(task))

    def score_posts(self, posts: Posts) -> Floats:
        return self.network.scores(self.collator()(posts.table, np.zeros(len(posts.table), int)))

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.save_weights(folder)

    def load(self, folder: Path) -> Self:
        super().load(folder)
        self.load_weights(folder)
        return self


class VectorNetworkDetector(PrefixNetworkDetector[VectorConfig]):
    """The same, for a network that starts from word vectors."""

    lexicon: Lexicon

    def fit_words(self, segmented: list[Shard], backend: Backend) -> None:
        self.lexicon = fit_lexicon(segmented, self.settings.text, self.seed, backend)
        self.vocabulary = self.lexicon.vocabulary

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.lexicon.save(folder)

    def load(self, folder: Path) -> Self:
        self.lexicon = Lexicon.read(folder)
        return super().load(folder)


@dataclass(frozen=True)
class Bags(Tensors):
    """Sparse rows of sublinear TF × IDF at unit length, as `embedding_bag` takes them."""

    words: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(cls, counts: csr_array, idf: Floats) -> Self:
        weights = (1 + np.log(counts.data)) * (1 + idf[counts.indices])
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        indexes = (from_numpy(part).long() for part in (counts.indices, counts.indptr[:-1]))
        return cls(next(indexes), next(indexes), from_numpy(weights).to(torch.float32))

    def times(self, table: Tensor) -> Tensor:
        """The rows times a table [words, width]."""
        return nn.functional.embedding_bag(
            self.words, table, self.starts, mode="sum", per_sample_weights=self.weights
        )


class BagLayer(nn.Module):
    """A linear layer over bags of words."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(words, width) * 0.05)

    def forward(self, bags: Bags) -> Tensor:
        return bags.times(self.table)
