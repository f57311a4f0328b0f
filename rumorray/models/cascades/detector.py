"""A detector over the known words of a prefix's posts, and whatever else it needs of them."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import column, repost_counts
from rumorray.models.backend import Backend, Derivation
from rumorray.models.cascades.posts import Posts, encode
from rumorray.models.contract import DetectorSettings, Explanation
from rumorray.models.lexicon import VocabularySettings, fit_vocabulary
from rumorray.models.occlusion import by_occlusion
from rumorray.models.prefix import PrefixDetector
from rumorray.models.segmenting import segment_shards
from rumorray.ragged import Bools, Floats, pack
from rumorray.storage.digests import digest
from rumorray.text.segment import split_all
from rumorray.text.vocabulary import Vocabulary

_POSTS_AT_ONCE, _PREFIXES_AT_ONCE = 50_000, 256


class CascadeSettings(DetectorSettings):
    text: VocabularySettings = VocabularySettings(max_vocabulary=5000)


Config = TypeVar("Config", bound=CascadeSettings)


class CascadeDetector(PrefixDetector[Config]):
    """Subclasses write `fit` and `score_posts`. Their `needs` include both kinds of text."""

    vocabulary: Vocabulary

    @abstractmethod
    def score_posts(self, posts: Posts) -> Floats:
        """Logits [prefixes, classes]."""

    def prepare(
        self, train: Corpus, validation: Corpus, backend: Backend
    ) -> tuple[list[Shard], list[Shard]]:
        """Learn the vocabulary, and give the shards of both parts in its ids."""
        segmenter = self.settings.text.segmenter
        self.fit_words(segment_shards(train.shards, segmenter, backend), backend)
        key = digest(segmenter, " ".join(self.vocabulary.words), *self.needs)
        transform = partial(encode, self.vocabulary, segmenter)
        encoded = Derivation("Encoding", key, self.needs, transform).apply(
            [*train.shards, *validation.shards], backend
        )
        return encoded[: len(train.shards)], encoded[len(train.shards) :]

    def fit_words(self, segmented: list[Shard], backend: Backend) -> None:
        self.vocabulary = fit_vocabulary(segmented, self.settings.text, backend)

    def score(self, prefixes: pa.Table) -> Floats:
        encoded = encode(self.vocabulary, self.settings.text.segmenter, prefixes)
        parts = pack(repost_counts(encoded) + 1, _POSTS_AT_ONCE, _PREFIXES_AT_ONCE)
        return np.concatenate([self.score_posts(Posts(encoded[rows])) for rows in parts])

    def knows(self, sources: pa.Table) -> Bools:
        posts = split_all(column(sources, "text"), self.settings.text.segmenter)
        return self.vocabulary.knows(posts)

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        return by_occlusion(self.score, cascades, self.settings.text.segmenter)

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / "vocabulary.parquet")

    def load(self, folder: Path) -> Self:
        self.vocabulary = Vocabulary.load(folder / "vocabulary.parquet")
        return self
