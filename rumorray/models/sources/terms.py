"""A source as tokens for a network that starts from nothing: each word with its terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import Field
from torch import Tensor, nn

from rumorray.corpus.corpus import Shard
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend
from rumorray.models.lexicon import Lexicon, WordSettings
from rumorray.ragged import Bools, nest, sizes_of, slice_lists, spans
from rumorray.storage.digests import digest
from rumorray.text.vocabulary import Vocabulary, WordCounts

_NONE, _START, _FIRST_TERM = range(3)
_PIECES = 4
_GAIN = 1.5  # Adam takes steps of one size, and a rare term gets few of them


class TermSettings(WordSettings):
    min_count: int = Field(2, ge=1)
    """A word, a pair or a piece must stand in this many training posts to be known."""
    max_words: int = Field(192, ge=1, le=4096)
    """Words read from the source. An encoder reads as many of its own tokens."""


@dataclass(frozen=True)
class TermReader:
    """A word's terms are itself, its pair with the word before, and its pieces.

    A Chinese word's pieces are its characters, and another's are its beginnings. So a word that
    training never saw still has a meaning.
    """

    ids_a_token: ClassVar[int] = 2 + _PIECES

    terms: Vocabulary
    max_words: int
    size: int
    words: Lexicon | None = None  # whose vectors the embedding starts from

    @classmethod
    def fit(
        cls, shards: Sequence[Shard], words: Lexicon, settings: TermSettings, backend: Backend
    ) -> Self:
        count = partial(_count_terms, settings.max_words)
        counts = WordCounts.total(backend.map_shards(count, shards, "Counting terms"))
        terms = Vocabulary.fit(counts, settings.min_count, settings.max_vocabulary)
        return cls(terms, settings.max_words, words.vectors.shape[1], words)

    @property
    def key(self) -> str:
        return digest(" ".join(self.terms.words), str(self.max_words))

    def encode(self, posts: pa.Array) -> pa.ListArray:
        """The ids of each post's tokens, end to end. Every post begins with a token of its own."""
        terms, sizes = _terms(posts, self.max_words)
        found = self.terms.look_up(terms.fill_null(""))
        ids = np.zeros((sizes.sum() + len(sizes), self.ids_a_token), np.int32)
        starts = spans(0, sizes + 1) == 0
        ids[starts, 0] = _START
        ids[~starts] = np.where(found < 0, _NONE, found + _FIRST_TERM).reshape(-1, ids.shape[1])
        return nest(pa.array(ids.ravel()), (sizes + 1) * self.ids_a_token)

    def words_of_tokens(self, words: list[str]) -> list[int]:
        return list(range(-1, min(len(words), self.max_words)))

    def knows(self, posts: list[list[str]]) -> Bools:
        return self.terms.knows(posts)

    def embedding(self, width: int, word_dropout: float) -> "TermEmbedding":
        table = torch.randn(_FIRST_TERM + len(self.terms.words), self.size) * 0.01
        if self.words:
            # Short, so that the vectors start the training off and the labels then take over.
            rows = self.terms.look_up(pa.array(self.words.vocabulary.words))
            table[rows[rows >= 0] + _FIRST_TERM] = torch.tensor(self.words.vectors[rows >= 0]) * 0.1
        return TermEmbedding(table, width, word_dropout)

    def save(self, folder: Path) -> None:
        self.terms.save(folder / "terms.parquet")
        (folder / "size.txt").write_text(str(self.size))

    @classmethod
    def load(cls, folder: Path, settings: TermSettings) -> Self:
        size = int((folder / "size.txt").read_text())
        return cls(Vocabulary.load(folder / "terms.parquet"), settings.max_words, size)


class TermEmbedding(nn.Module):
    """The sum of a token's terms' vectors, brought to the network's width."""

    def __init__(self, table: Tensor, width: int, word_dropout: float) -> None:
        super().__init__()
        self.table = nn.Parameter(table)
        self.widen = nn.Linear(table.shape[1], width)
        self.word_dropout = word_dropout

    def forward(self, ids: Tensor) -> Tensor:
        """[posts, tokens, terms] to [posts, tokens, width]."""
        kept = nn.functional.dropout(torch.ones_like(ids).float(), self.word_dropout, self.training)
        sums = nn.functional.embedding_bag(
            ids.flatten(0, 1),
            self.table,
            mode="sum",
            per_sample_weights=kept.flatten(0, 1),
            padding_idx=_NONE,
        )
        widened: Tensor = self.widen(sums.unflatten(0, ids.shape[:2]) * _GAIN)
        return widened


def _terms(posts: pa.Array, max_words: int) -> tuple[pa.Array, np.ndarray]:
    """Each word's terms in turn, with nulls for those that it lacks, and each post's words."""
    lists = pc.split_pattern(posts, " ")
    lists = slice_lists(lists, 0, np.asarray(pc.not_equal(posts, "")) * max_words)
    words, sizes = lists.flatten(), sizes_of(lists)
    before = words.take(pa.array(np.arange(len(words)) - 1, mask=spans(0, sizes) == 0))
    columns = [words, pc.binary_join_element_wise(before, words, "|")]
    chinese = np.asarray(pc.match_substring_regex(words, r"^\p{Han}"))
    length = np.asarray(pc.utf8_length(words))
    for at in range(_PIECES):
        beginning = pc.binary_join_element_wise(pc.utf8_slice_codeunits(words, 0, at + 3), "|", "")
        piece = pc.if_else(chinese, pc.utf8_slice_codeunits(words, at, at + 1), beginning)
        columns.append(pc.if_else(length > np.where(chinese, max(at, 1), at + 2), piece, None))
    by_word = np.arange(len(columns) * len(words)).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(by_word), sizes


def _count_terms(max_words: int, shard: Shard) -> WordCounts:
    terms, sizes = _terms(column(shard.read(), "source"), max_words)
    joined = pc.binary_join(nest(terms.fill_null(""), sizes * TermReader.ids_a_token), " ")
    counts = WordCounts.of(joined)
    return WordCounts(counts.table.filter(pc.field("word") != ""), counts.posts)
