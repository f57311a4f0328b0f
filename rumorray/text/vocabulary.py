"""The words that a model knows, and the TF-IDF filter that drops a post's weakest ones."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from rumorray.ragged import Bools, Floats, Ints, offsets_of, owners_of, sizes_of
from rumorray.storage.formats import read_table
from rumorray.text.segment import is_word


@dataclass(frozen=True)
class WordCounts:
    """In how many posts each word stands."""

    table: pa.Table  # word, posts
    posts: int

    @classmethod
    def of(cls, posts: pa.Array) -> Self:
        """Count the words of segmented posts. Empty posts do not count."""
        distinct = pc.value_counts(posts.filter(pc.not_equal(posts, "")))
        words = pc.split_pattern(distinct.field("values"), " ")
        coded = words.flatten().dictionary_encode()
        width = max(len(coded.dictionary), 1)
        pairs = np.sort(owners_of(sizes_of(words)) * width + coded.indices.to_numpy())
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # np.unique would hash, ten times slower
        copies = distinct.field("counts").to_numpy()
        counts = np.bincount(pairs % width, copies[pairs // width]).astype(np.int64)
        return cls(pa.table({"word": coded.dictionary, "posts": counts}), int(copies.sum()))

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        """Add up the counts of several shards, holding a few at a time."""

        def summed(tables: list[pa.Table]) -> pa.Table:
            table = pa.concat_tables(tables).group_by("word").aggregate([("posts", "sum")])
            return table.rename_columns({"posts_sum": "posts"}).select(["word", "posts"])

        tables, posts = [cls.of(pa.array([], pa.string())).table], 0
        for part in parts:
            tables, posts = [*tables, part.table], posts + part.posts
            # Not after each, which would go through all words so far again for every shard.
            if sum(map(len, tables)) > 4 * len(tables[0]):
                tables = [summed(tables)]
        return cls(summed(tables), posts)


class Vocabulary:
    """Words, commonest first, with their inverse document frequencies. A word's id is its row."""

    def __init__(self, words: list[str], idf: Floats) -> None:
        self.words = words
        self.idf = idf

    @classmethod
    def fit(cls, counts: WordCounts, min_count: int, size: int) -> Self:
        """The `size` commonest words among those in at least `min_count` posts."""
        table = counts.table.filter(pc.field("posts") >= min_count)
        table = table.sort_by([("posts", "descending"), ("word", "ascending")]).slice(0, size)
        idf = np.log(counts.posts / (1 + table["posts"].to_numpy()))  # equation 2
        return cls(table["word"].to_pylist(), np.maximum(idf, 0))

    def encode(self, posts: pa.Array, max_words: int, min_tfidf: float) -> pa.BinaryArray:
        """Each segmented post as the int32 ids of the words that it keeps.

        A post keeps its first `max_words` known words, less those whose TF × IDF within it is
        under `min_tfidf`. The ids are packed as bytes, so that Arrow can find equal posts.
        """
        coded = posts.dictionary_encode()
        words = pc.split_pattern(coded.dictionary, " ")
        ids = self.look_up(words.flatten())
        post = owners_of(sizes_of(words))[ids >= 0]
        ids = ids[ids >= 0]
        early = np.arange(len(ids)) - np.searchsorted(post, post) < max_words
        ids, post = ids[early], post[early]

        _, pair, count = np.unique(
            post * len(self.words) + ids, return_inverse=True, return_counts=True
        )
        tfidf = count[pair] / np.bincount(post)[post] * self.idf[ids]  # equations 1 and 3
        ids, post = ids[tfidf >= min_tfidf], post[tfidf >= min_tfidf]

        byte_offsets = 4 * offsets_of(np.bincount(post, minlength=len(words)))
        buffers = [pa.py_buffer(part.astype(np.int32)) for part in (byte_offsets, ids)]
        return pa.Array.from_buffers(pa.binary(), len(words), [None, *buffers]).take(coded.indices)

    def knows(self, posts: Iterable[list[str]]) -> Bools:
        return hold_known_word(posts, self.ids)

    def save(self, path: Path) -> None:
        table = pa.table({"word": pa.array(self.words, pa.string()), "idf": self.idf})
        pq.write_table(table, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = read_table(path)
        return cls(table["word"].to_pylist(), table["idf"].to_numpy())

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    def look_up(self, words: pa.Array) -> Ints:
        """Each word's id, or -1."""
        # Not pc.index_in, which would hash the whole vocabulary again for every lone post.
        coded, ids = words.dictionary_encode(), self.ids
        distinct = np.array([ids.get(word, -1) for word in coded.dictionary.to_pylist()], np.int64)
        found: Ints = distinct[coded.indices.to_numpy()]
        return found


def count_matrix(posts: Sequence[list[str]], ids: Mapping[str, int]) -> csr_array:
    """How often each known term stands in each post, as [posts, terms]."""
    known = [[ids[term] for term in terms if term in ids] for terms in posts]
    rows = np.repeat(np.arange(len(posts), dtype=np.int32), [len(terms) for terms in known])
    columns = np.array([term for terms in known for term in terms], np.int32)
    return csr_array((np.ones(len(rows)), (rows, columns)), (len(posts), len(ids)))


def hold_known_word(posts: Iterable[list[str]], known: Container[str]) -> Bools:
    """Whether each post has a word proper that is among the known ones."""
    return np.array([any(word in known and is_word(word) for word in post) for post in posts], bool)


def unpack(encoded: pa.BinaryArray) -> tuple[Ints, Ints]:
    """The word ids of encoded posts, end to end, and the size of each post."""
    _, offsets, data = encoded.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(encoded) + 1, 4 * encoded.offset) // 4
    ids = np.frombuffer(data or b"", np.int32, bounds[-1])[bounds[0] :]
    return ids.astype(np.int64), np.diff(bounds).astype(np.int64)
