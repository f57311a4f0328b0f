"""Encoded cascades as one run of posts: each source, and then its reposts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from rumorray.corpus.schema import column, milliseconds, repost_counts, with_columns
from rumorray.features.tree import parents_of
from rumorray.ragged import Floats, Ints, nest, offsets_of, owners_of, sizes_of, spans
from rumorray.text.segment import Segmenter, segment_all
from rumorray.text.vocabulary import Vocabulary, unpack

_MOST_WORDS = 256  # of one post


def encode(vocabulary: Vocabulary, segmenter: Segmenter, cascades: pa.Table) -> pa.Table:
    """The same cascades, with each text as the ids of its known words."""

    def ids(texts: pa.Array, repost: bool) -> pa.BinaryArray:
        return vocabulary.encode(segment_all(texts, segmenter, repost), _MOST_WORDS, min_tfidf=0)

    reposts = column(cascades, "reposts")
    flat = reposts.flatten()
    fields = dict(zip(flat.type.names, flat.flatten(), strict=True))
    fields["text"] = ids(fields["text"], repost=True)
    encoded = nest(pa.StructArray.from_arrays(fields.values(), list(fields)), sizes_of(reposts))
    return with_columns(cascades, text=ids(column(cascades, "text"), repost=False), reposts=encoded)


@dataclass(frozen=True)
class Posts:
    table: pa.Table

    @cached_property
    def sizes(self) -> Ints:
        return repost_counts(self.table) + 1

    @cached_property
    def cascade(self) -> Ints:
        return owners_of(self.sizes)

    @cached_property
    def place(self) -> Ints:
        """0 for a source, 1 for its first repost, and so on."""
        return spans(0, self.sizes)

    @cached_property
    def sources(self) -> Ints:
        return offsets_of(self.sizes)[:-1]

    @cached_property
    def delays(self) -> Floats:
        """Seconds since the source, or NaN."""
        times = milliseconds(self.field("time"))
        return np.asarray(np.maximum(times - times[self.sources][self.cascade], 0) / 1000)

    @cached_property
    def ages(self) -> Floats:
        """Each cascade's longest delay: 0 without reposts, and NaN if none of them is timed."""
        latest = np.fmax.reduceat(np.where(self.place > 0, self.delays, np.nan), self.sources)
        return np.where(self.sizes > 1, latest, 0)

    def parents(self) -> Ints:
        return parents_of(column(self.table, "reposts"))

    def field(self, name: str) -> pa.Array:
        reposts = column(self.table, "reposts").flatten().field(name)
        rows = np.arange(len(self.cascade)) + len(self.table) - self.cascade - 1
        rows[self.sources] = np.arange(len(self.table))
        return pa.concat_arrays([column(self.table, name), reposts]).take(rows)

    def groups(self, count: int) -> Ints:
        """Each post's group, of `count` for each cascade whose sizes differ by one at most.

        Groups are numbered through all cascades. A short cascade leaves its last ones empty.
        """
        within = self.place * count // np.maximum(self.sizes, count)[self.cascade]
        return np.asarray(self.cascade * count + within)

    def counts(self, rows: Ints, height: int, words: int) -> csr_array:
        """How often each word stands in each row [height, words], given each post's row."""
        ids, sizes = unpack(self.field("text"))
        return csr_array((np.ones(len(ids)), (np.repeat(rows, sizes), ids)), (height, words))
