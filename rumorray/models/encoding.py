"""Preparing a corpus for IDMO's network: each post as the ids of the words that it keeps."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import pyarrow as pa
from pydantic import Field

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend, Derivation
from rumorray.models.lexicon import Lexicon, WordSettings, fit_lexicon
from rumorray.models.segmenting import segment_shards
from rumorray.ragged import nest, sizes_of
from rumorray.storage.digests import digest
from rumorray.text.segment import segment_all
from rumorray.text.vectors import VectorSettings
from rumorray.text.vocabulary import Vocabulary


class TextSettings(WordSettings):
    """How text becomes word ids."""

    vectors: VectorSettings = VectorSettings(method="svd")
    max_words: int = Field(128, ge=1)
    """Known words read from each post."""
    min_tfidf: float = Field(0.02, ge=0)
    """A word whose TF × IDF in a post is lower is dropped from that post."""


@dataclass(frozen=True)
class Encoder(Lexicon):
    """Turns raw posts into word ids."""

    settings: TextSettings

    def segment(self, texts: pa.Array, repost: bool = False) -> pa.Array:
        return segment_all(texts, self.settings.segmenter, repost)

    def encode(self, texts: pa.Array, repost: bool = False) -> pa.BinaryArray:
        return _encode(self.vocabulary, self.settings, self.segment(texts, repost))

    @classmethod
    def load(cls, folder: Path, settings: TextSettings) -> Self:
        return cls(**vars(Lexicon.read(folder)), settings=settings)


@dataclass(frozen=True)
class Prepared:
    """An encoder, and shards with the columns `source` and `reposts` in its word ids."""

    encoder: Encoder
    train: list[Shard]
    validation: list[Shard]


def prepare_text(
    train: Corpus, validation: Corpus, settings: TextSettings, seed: int, backend: Backend
) -> Prepared:
    parts = len(train.shards)
    segmented = segment_shards([*train.shards, *validation.shards], settings.segmenter, backend)
    lexicon = fit_lexicon(segmented[:parts], settings, seed, backend)
    encoded = Derivation(
        "Encoding",
        digest(train.checksum, settings.model_dump_json()),
        ["source", "reposts"],
        partial(_encode_table, lexicon.vocabulary, settings),
    ).apply(segmented, backend)
    return Prepared(Encoder(**vars(lexicon), settings=settings), encoded[:parts], encoded[parts:])


def _encode_table(vocabulary: Vocabulary, settings: TextSettings, segmented: pa.Table) -> pa.Table:
    reposts = column(segmented, "reposts")
    ids = _encode(vocabulary, settings, reposts.flatten())
    source = _encode(vocabulary, settings, column(segmented, "source"))
    return pa.table({"source": source, "reposts": nest(ids, sizes_of(reposts))})


def _encode(vocabulary: Vocabulary, settings: TextSettings, posts: pa.Array) -> pa.BinaryArray:
    return vocabulary.encode(posts, settings.max_words, settings.min_tfidf)
