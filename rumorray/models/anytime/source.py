"""Evidence from the source's text: what its wording tells, and how like labelled posts it is."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import regex
from scipy.sparse import csr_array

from rumorray.models.linear import Bag, Lesson, at_unit_length, inverse_frequency
from rumorray.ragged import Bools, Floats, Ints, offsets_of
from rumorray.text.vocabulary import hold_known_word

MOST_WORDS = 1000  # of one source

_MOST_TERMS = 1_000_000
_CHINESE = regex.compile(r"\p{Han}+")
_NEIGHBOURS = 5
_UNRELATED = 0.15  # a cosine below this comes of common words, and counts as none
_POSTS_AT_ONCE = 256


def terms_of(words: list[str]) -> Counter[str]:
    """Words, pairs of words, and Chinese characters alone and in pairs."""
    terms = Counter(words)
    terms.update(map(" ".join, pairwise(words)))
    for run in _CHINESE.findall("".join(words)):
        terms.update(f" {character}" for character in run)
        terms.update(f" {one}{other}" for one, other in pairwise(run))
    return terms


@dataclass(frozen=True)
class Memory:
    """The training sources by class, and their unit vectors as the parts of a sparse matrix."""

    ids: list[str]
    texts: list[str]
    labels: Ints
    data: Floats
    indices: Ints
    indptr: Ints

    @cached_property
    def by_term(self) -> csr_array:
        shape = (len(self.indptr) - 1, len(self.ids))
        return csr_array((self.data, self.indices, self.indptr), shape)


@dataclass(frozen=True)
class SourceReader:
    terms: list[str]
    plain: Bag
    leaning: Bag
    memory: Memory

    @classmethod
    def fit(
        cls, posts: list[list[str]], sources: pa.Table, lesson: Lesson
    ) -> tuple[Self, dict[str, Floats]]:
        """Also gives the evidence on each training source, as if it had been new."""
        counted = list(map(terms_of, posts))
        frequency = Counter(term for terms in counted for term in terms)
        terms = [term for term, _ in frequency.most_common(_MOST_TERMS)]
        bags, _ = _bags(counted, {term: at for at, term in enumerate(terms)})
        (plain, first), (leaning, second) = (
            lesson.cross_fit(
                partial(Bag.fit, [bags], lesson=lesson, c=1, least=1, lean=lean),
                lambda bag: bag.score(bags)[:, :-1],
            )
            for lean in (False, True)
        )
        units = at_unit_length(bags, np.sqrt(plain.squares))[0]
        order = np.argsort(lesson.labels, kind="stable")
        by_term = csr_array(units[order].T)
        known = (sources[name].take(order).fill_null("").to_pylist() for name in ("id", "text"))
        arrays = (by_term.data.astype(np.float32), by_term.indices, by_term.indptr)
        reader = cls(
            terms, plain, leaning, Memory(next(known), next(known), lesson.labels[order], *arrays)
        )
        # Only the post itself is hidden: its repeats stay, as they do in real use.
        likeness = reader._likeness(units, itself=np.argsort(order))
        return reader, _or_missing(
            {"text": np.hstack([first, second]), "likeness": likeness}, posts
        )

    def evidence(self, posts: list[list[str]]) -> dict[str, Floats]:
        bags, units = self._vectors(posts)
        margins = [bag.score(bags)[:, :-1] for bag in (self.plain, self.leaning)]
        return _or_missing({"text": np.hstack(margins), "likeness": self._likeness(units)}, posts)

    def knows(self, posts: list[list[str]]) -> Bools:
        return hold_known_word(posts, self._ids)

    def similar(self, words: list[str]) -> list[tuple[int, float]]:
        """The rows of the memory that are most like a post, with their cosines."""
        cosines = (self._vectors([words])[1] @ self.memory.by_term).toarray()[0]
        nearest = np.argsort(-cosines, kind="stable")[:_NEIGHBOURS]
        return [(row, float(cosines[row])) for row in nearest.tolist() if cosines[row] > _UNRELATED]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.terms, range(len(self.terms)), strict=True))

    def _vectors(self, posts: list[list[str]]) -> tuple[csr_array, csr_array]:
        """Bags, and vectors whose length counts unknown terms too, as the cosine must."""
        bags, unknown = _bags(list(map(terms_of, posts)), self._ids)
        rarest = inverse_frequency(1, len(self.memory.ids))
        lengths = np.sqrt(bags.power(2) @ self.plain.squares + unknown * rarest**2)
        scaled = bags.data * np.sqrt(self.plain.squares[bags.indices])
        scaled /= np.repeat(lengths, np.diff(bags.indptr))
        return bags, csr_array((scaled.astype(np.float32), bags.indices, bags.indptr), bags.shape)

    def _likeness(self, units: csr_array, itself: Ints | None = None) -> Floats:
        """For each class, the best cosine to one of its posts, and the mean of the best few."""
        bounds, blocks = offsets_of(np.bincount(self.memory.labels)), []
        for start in range(0, units.shape[0], _POSTS_AT_ONCE):
            block = units if units.shape[0] == 1 else units[start : start + _POSTS_AT_ONCE]
            cosines = (block @ self.memory.by_term).toarray()
            if itself is not None:
                cosines[np.arange(len(cosines)), itself[start : start + _POSTS_AT_ONCE]] = 0
            columns = []
            for first, last in pairwise(bounds):
                few = min(_NEIGHBOURS, last - first)
                best = np.sort(np.partition(cosines[:, first:last], -few)[:, -few:]).astype(float)
                columns += [best[:, -1], best.mean(axis=1)]
            blocks.append(np.stack(columns, axis=1))
        return np.asarray(np.maximum(np.vstack(blocks) - _UNRELATED, 0))


def _bags(posts: list[Counter[str]], ids: dict[str, int]) -> tuple[csr_array, Floats]:
    """1 + log of each known term's count, and the sum of its square over the unknown ones."""
    columns = np.array([ids.get(term, -1) for terms in posts for term in terms], np.int32)
    counts = 1 + np.log(np.array([count for terms in posts for count in terms.values()], float))
    rows, known = np.repeat(np.arange(len(posts)), list(map(len, posts))), columns >= 0
    starts = offsets_of(np.bincount(rows[known], minlength=len(posts))).astype(np.int32)
    bags = csr_array((counts[known], columns[known], starts), (len(posts), len(ids)))
    return bags, np.bincount(rows, counts**2 * ~known, len(posts)).astype(float)


def _or_missing(evidence: dict[str, Floats], posts: list[list[str]]) -> dict[str, Floats]:
    has_text = np.array(list(map(bool, posts)))[:, None]
    return {kind: np.where(has_text, values, np.nan) for kind, values in evidence.items()}
