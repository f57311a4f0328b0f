"""Preparing a corpus for a network: segmenting, vocabulary, word vectors and word ids.

Every step is cached. Those that learn see the training split alone, and are keyed by it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator
from safetensors.numpy import load_file, save_file

from rumorray.corpus.corpus import Corpus, Shard, checksum_of
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend, Derivation
from rumorray.ragged import nest, sizes_of
from rumorray.settings import Settings
from rumorray.storage import cache_path, cached, digest, file_digest
from rumorray.text.segment import Segmenter, segment_all
from rumorray.text.vectors import Vectors, VectorSettings, learn_vectors, read_vectors
from rumorray.text.vocabulary import Vocabulary, WordCounts


class VocabularySettings(Settings):
    """Which words are known."""

    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""
    min_count: int = Field(3, ge=1)
    """A word must stand in this many training posts to be known."""
    max_vocabulary: int = Field(200_000, ge=1)
    """The most words known."""


class WordSettings(VocabularySettings):
    """And where their vectors come from."""

    vectors: VectorSettings = VectorSettings()

    @model_validator(mode="after")
    def _one_source_of_vectors(self) -> Self:
        learning = self.vectors.model_dump(exclude={"file"}, exclude_defaults=True)
        if self.vectors.file and learning:
            raise ValueError(f"vectors.{min(learning)} is for learning vectors, not for a file")
        return self

    def check(self) -> None:
        if (file := self.vectors.file) and not file.is_file():
            raise UserError(f"The setting text.vectors.file names {file}, which is not a file.")


class TextSettings(WordSettings):
    """How text becomes word ids."""

    max_words: int = Field(128, ge=1)
    """Known words read from each post."""
    min_tfidf: float = Field(0.02, ge=0)
    """A word whose TF × IDF in a post is lower is dropped from that post."""


@dataclass(frozen=True)
class Lexicon:
    """The known words, and the vector of each."""

    vocabulary: Vocabulary
    vectors: Vectors

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / "vocabulary.parquet")
        save_file({"vectors": self.vectors}, folder / "vectors.safetensors")

    @staticmethod
    def read(folder: Path) -> "Lexicon":
        vocabulary = Vocabulary.load(folder / "vocabulary.parquet")
        return Lexicon(vocabulary, load_file(folder / "vectors.safetensors")["vectors"])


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


def fit_lexicon(
    segmented: Sequence[Shard], settings: WordSettings, seed: int, backend: Backend
) -> Lexicon:
    file = settings.vectors.file
    learnt_from = settings.model_dump_json(include=set(WordSettings.model_fields))
    key = digest(checksum_of(segmented), learnt_from, file_digest(file) if file else "", str(seed))
    fit = partial(_fit_lexicon, segmented, settings, seed, backend)
    return Lexicon.read(cached(cache_path("lexicons", key), fit))


def fit_vocabulary(
    segmented: Sequence[Shard], settings: VocabularySettings, backend: Backend
) -> Vocabulary:
    counts = count_words(segmented, backend)
    vocabulary = Vocabulary.fit(counts, settings.min_count, settings.max_vocabulary)
    if not vocabulary.words:
        raise UserError(
            f"No word stands in {settings.min_count} training posts. "
            "Check that the records have text, or lower the setting text.min_count."
        )
    return vocabulary


def source_words(corpus: Corpus, segmenter: Segmenter, backend: Backend) -> list[list[str]]:
    """Every source's words at once, for a model that trains in one process."""
    shards = segment_sources(corpus.shards, segmenter, backend)
    return [post.split() for shard in shards for post in shard.read()["source"].to_pylist()]


def is_mostly_chinese(corpus: Corpus) -> bool:
    chinese = pc.match_substring_regex(corpus.read(["text"])["text"], r"\p{Han}")
    return bool((pc.mean(chinese).as_py() or 0) > 0.5)


def count_words(segmented: Sequence[Shard], backend: Backend) -> WordCounts:
    return WordCounts.total(backend.map_shards(_count_words, segmented, "Counting words"))


def segment_sources(shards: Sequence[Shard], segmenter: Segmenter, backend: Backend) -> list[Shard]:
    """As `segment_shards`, without the reposts."""
    transform = partial(_segment_table, segmenter)
    derivation = Derivation("Segmenting", f"{segmenter} sources", ["text"], transform)
    return derivation.apply(shards, backend)


def segment_shards(shards: Sequence[Shard], segmenter: Segmenter, backend: Backend) -> list[Shard]:
    """Shards with the columns `source` and `reposts`, each post as words joined by spaces."""
    transform = partial(_segment_table, segmenter)
    derivation = Derivation("Segmenting", segmenter, ["text", "reposts.text"], transform)
    return derivation.apply(shards, backend)


def _segment_table(segmenter: Segmenter, cascades: pa.Table) -> pa.Table:
    source = segment_all(column(cascades, "text"), segmenter)
    if "reposts" not in cascades.column_names:
        return pa.table({"source": source})
    reposts = column(cascades, "reposts")
    words = segment_all(reposts.flatten().field("text"), segmenter, repost=True)
    return pa.table({"source": source, "reposts": nest(words, sizes_of(reposts))})


def _encode_table(vocabulary: Vocabulary, settings: TextSettings, segmented: pa.Table) -> pa.Table:
    reposts = column(segmented, "reposts")
    ids = _encode(vocabulary, settings, reposts.flatten())
    source = _encode(vocabulary, settings, column(segmented, "source"))
    return pa.table({"source": source, "reposts": nest(ids, sizes_of(reposts))})


def _encode(vocabulary: Vocabulary, settings: TextSettings, posts: pa.Array) -> pa.BinaryArray:
    return vocabulary.encode(posts, settings.max_words, settings.min_tfidf)


def _fit_lexicon(
    shards: Sequence[Shard], settings: WordSettings, seed: int, backend: Backend, folder: Path
) -> None:
    vocabulary = fit_vocabulary(shards, settings, backend)
    if settings.vectors.file:
        backend.announce("Reading word vectors")
        vectors = read_vectors(vocabulary.words, settings.vectors.file, seed)
    else:
        backend.announce("Learning word vectors")
        sample = folder / "sample.txt"
        _write_sample(shards, settings.vectors.max_posts, seed, sample)
        vectors = learn_vectors(vocabulary.words, sample, settings.vectors, seed)
        sample.unlink()
    Lexicon(vocabulary, vectors).save(folder)


def _posts(shard: Shard) -> pa.Array:
    table = shard.read()
    reposts = [column(table, "reposts").flatten()] if "reposts" in table.column_names else []
    return pa.concat_arrays([column(table, "source"), *reposts])


def _count_words(shard: Shard) -> WordCounts:
    return WordCounts.of(_posts(shard))


def _write_sample(shards: Sequence[Shard], max_posts: int, seed: int, path: Path) -> None:
    """Shuffled posts of several words, one a line: each shard's share, and none of them twice."""
    rng, parts = np.random.default_rng(seed), []
    for shard in shards:
        posts = _posts(shard).unique()
        posts = posts.filter(pc.match_substring(posts, " "))
        parts += posts.take(rng.permutation(len(posts))[: max_posts // len(shards)]).to_pylist()
    path.write_text("\n".join(parts[index] for index in rng.permutation(len(parts))), "utf-8")
