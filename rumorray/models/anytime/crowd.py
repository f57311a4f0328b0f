"""Evidence from the reposts so far: which terms have been said, or which users have said them.

A term counts once however often it comes, so a thousand copies of one joke weigh as one.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from rumorray.models.linear import Bag, Lesson
from rumorray.ragged import Bools, Floats, Ints, offsets_of, owners_of, sizes_of, spans

_FITTED_LENGTHS = (2, 5, 20, 100, 1000)
_LEAST_CASCADES = 3


@dataclass(frozen=True)
class Said:
    """The terms of a run of reposts."""

    distinct: pa.StringArray
    terms: Ints  # into `distinct`, repost after repost
    reposts: Ints  # of each term
    present: Bools  # for each repost, whether it has the field at all

    @classmethod
    def in_words(cls, segmented: pa.StringArray, present: Bools) -> Self:
        """Words, and pairs of words."""
        posts = segmented.dictionary_encode()
        split = pc.split_pattern(posts.dictionary, " ")
        words, post = split.flatten(), owners_of(sizes_of(split))
        paired, spoken = np.flatnonzero(np.diff(post) == 0), np.asarray(pc.not_equal(words, ""))
        pairs = pc.binary_join_element_wise(words.take(paired), words.take(paired + 1), " ")
        coded = pa.concat_arrays([words.filter(spoken), pairs]).dictionary_encode()
        post = np.append(post[spoken], post[paired])
        by_post = np.asarray(coded.indices)[np.argsort(post, kind="stable")]
        sizes, which = np.bincount(post, minlength=len(split)), np.asarray(posts.indices)
        terms = by_post[spans(offsets_of(sizes)[which], sizes[which])]
        return cls(coded.dictionary, terms, owners_of(sizes[which]), present)

    @classmethod
    def in_names(cls, users: pa.StringArray) -> Self:
        coded, present = users.drop_null().dictionary_encode(), np.asarray(users.is_valid())
        return cls(coded.dictionary, np.asarray(coded.indices), np.flatnonzero(present), present)


@dataclass(frozen=True)
class Heard:
    """What a cascade's reposts have said so far. Its size is bounded by the vocabulary's."""

    terms: Ints  # ascending
    sums: Floats  # of their weights and then their squares, and last of reposts with the field


@dataclass(frozen=True)
class CrowdReader:
    terms: list[str]
    bag: Bag

    @classmethod
    def fit(cls, said: Said, sizes: Ints, lengths: Ints, lesson: Lesson) -> tuple[Self, Floats]:
        """Also gives the evidence [cascades, lengths, features] on each as if it had been new."""
        starts, width = offsets_of(sizes), max(len(said.distinct), 1)
        pairs, first = np.unique(
            owners_of(sizes)[said.reposts] * width + said.terms, return_index=True
        )
        cascade, term = np.divmod(pairs, width)
        common = np.bincount(term, minlength=len(said.distinct)) >= _LEAST_CASCADES
        cascade, first, term = (values[common[term]] for values in (cascade, first, term))
        term, place = np.cumsum(common)[term] - 1, said.reposts[first] - starts[cascade]

        def bags(length: int) -> csr_array:
            rows = (cascade[place < length], term[place < length])
            return csr_array((np.ones(len(rows[0]), np.float32), rows), (len(sizes), common.sum()))

        fitted, scored = list(map(bags, _FITTED_LENGTHS)), list(map(bags, lengths))
        bag, evidence = lesson.cross_fit(
            partial(Bag.fit, fitted, lesson=lesson, c=0.3, least=_LEAST_CASCADES, lean=True),
            lambda bag: np.stack([bag.score(some) for some in scored], axis=1),
        )
        present, ends = offsets_of(said.present), np.minimum(lengths, sizes[:, None])
        evidence[present[starts[:-1, None] + ends] == present[starts[:-1, None]]] = np.nan
        return cls(said.distinct.filter(common).to_pylist(), bag), evidence

    def start(self) -> Heard:
        return Heard(np.zeros(0, np.int64), np.zeros(len(self.bag.bias) + 2))

    def known(self, said: Said, sizes: Ints) -> list[tuple[Ints, Ints, Bools]]:
        """For each cascade: its known terms, the repost of each, and `present`."""
        ids = np.array([self._ids.get(term, -1) for term in said.distinct.to_pylist()], np.int64)
        terms, starts = ids[said.terms], offsets_of(sizes)
        terms, reposts = terms[terms >= 0], said.reposts[terms >= 0]
        bounds = np.searchsorted(reposts, starts)
        return [
            (terms[low:high], reposts[low:high] - start, said.present[start:stop])
            for low, high, start, stop in zip(bounds, bounds[1:], starts, starts[1:], strict=False)
        ]

    def advance(
        self, heard: Heard, terms: Ints, reposts: Ints, present: Bools, cuts: Ints
    ) -> tuple[Floats, Heard]:
        """The evidence [cuts, features] after so many of these reposts, and the state after all."""
        terms, first = np.unique(terms, return_index=True)
        places = np.searchsorted(heard.terms, terms)
        new = places == np.searchsorted(heard.terms, terms, side="right")
        terms, places = terms[new], places[new]

        each = np.zeros((1 + len(present), len(heard.sums)))
        each[0], each[1:, -1] = heard.sums, present
        brought = np.column_stack([self.bag.weights[terms], self.bag.squares[terms]])
        np.add.at(each[:, :-1], 1 + reposts[first[new]], brought)
        sums = each.cumsum(axis=0)
        *weights, squares, having = sums[cuts].T
        evidence = self.bag.from_sums(np.stack(weights, axis=1), squares)
        evidence[having == 0] = np.nan
        after = np.insert(heard.terms, places, terms) if len(terms) else heard.terms
        return evidence, Heard(after, sums[-1].copy())

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.terms, range(len(self.terms)), strict=True))
