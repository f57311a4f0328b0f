"""The known words and their vectors, learnt from the training split alone and cached by it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator
from safetensors.numpy import load_file, save_file

from rumorray.corpus.corpus import Shard, checksum_of
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.settings import Settings
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.digests import digest, file_digest
from rumorray.storage.places import fetched
from rumorray.text.segment import Segmenter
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
        usual = type(self).model_fields["vectors"].default
        learning = [name for name, value in self.vectors if value != getattr(usual, name)]
        if self.vectors.file and (unused := set(learning) - {"file"}):
            raise ValueError(f"vectors.{min(unused)} is for learning vectors, not for a file")
        return self

    def check(self) -> None:
        if (file := self.vectors.file) and not file.is_file():
            raise UserError(f"The setting text.vectors.file names {file}, which is not a file.")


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


def fit_lexicon(
    segmented: Sequence[Shard], settings: WordSettings, seed: int, backend: Backend
) -> Lexicon:
    learnt_from = settings.model_dump_json(include=set(WordSettings.model_fields))
    with fetched(settings.vectors.file) if settings.vectors.file else nullcontext() as file:
        given = file_digest(file) if file else ""
        key = digest(checksum_of(segmented), learnt_from, given, str(seed))
        fit = partial(_fit_lexicon, segmented, settings, file, seed, backend)
        with fetched(cached(cache_path("lexicons", key), fit)) as folder:
            return Lexicon.read(folder)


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


def count_words(segmented: Sequence[Shard], backend: Backend) -> WordCounts:
    return WordCounts.total(backend.map_shards(_count_words, segmented, "Counting words"))


def _fit_lexicon(
    shards: Sequence[Shard],
    settings: WordSettings,
    file: Path | None,
    seed: int,
    backend: Backend,
    folder: Path,
) -> None:
    vocabulary = fit_vocabulary(shards, settings, backend)
    if file:
        backend.announce("Reading word vectors")
        vectors = read_vectors(vocabulary.words, file, seed)
    else:
        backend.announce("Learning word vectors")
        posts = _sample(shards, settings.vectors.max_posts, seed, backend)
        vectors = learn_vectors(vocabulary, posts, settings.vectors, seed)
    Lexicon(vocabulary, vectors).save(folder)


def _posts(shard: Shard) -> pa.Array:
    table = shard.read()
    reposts = [column(table, "reposts").flatten()] if "reposts" in table.column_names else []
    return pa.concat_arrays([column(table, "source"), *reposts])


def _count_words(shard: Shard) -> WordCounts:
    return WordCounts.of(_posts(shard))


def _sample(shards: Sequence[Shard], max_posts: int, seed: int, backend: Backend) -> pa.Array:
    """Shuffled posts of several words: each shard's share, and none of them twice."""
    rng, parts, whole = np.random.default_rng(seed), [], 0
    for shard in shards:
        posts = _posts(shard).unique()
        posts = posts.filter(pc.match_substring(posts, " "))
        parts.append(posts.take(rng.permutation(len(posts))[: max(1, max_posts // len(shards))]))
        whole += len(posts)
    sample = pa.concat_arrays([part.cast(pa.large_string()) for part in parts])
    if len(sample) < whole:
        backend.announce(f"Learning from {len(sample):,} of {whole:,} posts, for max_posts")
    return sample.take(rng.permutation(len(sample)))
