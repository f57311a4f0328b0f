"""Finding the claim that a post makes, by an inverted index of the claims' terms."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from rumorray.errors import UserError
from rumorray.ragged import Floats, Ints, offsets_of, owners_of, spans
from rumorray.scoring.known.terms import Wording

# The share of a claim's terms, by weight, that a post must hold close together, by their number.
# In a short claim one other word makes another statement.
_SIZES, _SHARES = (4, 8, 14, 40), (1 - 1e-6, 0.85, 0.7, 0.5)
_ENOUGH_TERMS = 60  # of a longer claim, this many make it, if they come in the claim's own phrases
_WINDOW = 3  # times the claim's length
_CANDIDATES = 8
_UNSEEN_CLAIMS = 100  # so that in a small store all terms weigh about the same


@dataclass(frozen=True)
class Match:
    row: int
    score: float
    claim: Wording
    span: tuple[int, int]  # of the post's text


@dataclass(frozen=True)
class Index:
    hashes: Ints  # of the terms, ascending
    starts: Ints  # into `holders`, for each term
    holders: Ints
    weights: Floats  # of each term
    totals: Floats  # for each claim, the weight that counts as all of it
    sizes: Ints

    @classmethod
    def build(cls, claims: Iterable[str]) -> Self:
        each = [_hashes(set(Wording.of(text).terms)) for text in claims]
        sizes = np.array(list(map(len, each)), np.int64)
        hashes, term, counts = np.unique(
            np.concatenate([np.zeros(0, np.int64), *each]), return_inverse=True, return_counts=True
        )
        weights, claim = np.log((len(sizes) + _UNSEEN_CLAIMS) / counts), owners_of(sizes)
        totals = np.bincount(claim, weights[term], len(sizes)) * np.minimum(
            _ENOUGH_TERMS / sizes, 1
        )
        holders = claim[np.argsort(term, kind="stable")]
        return cls(hashes, offsets_of(counts), holders, weights, totals.astype(float), sizes)

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / "index.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**load_file(folder / "index.safetensors"))
        except SafetensorError:
            raise UserError(f"{folder} is damaged. It is only a cache: delete it.") from None

    def matches(self, post: Wording, texts: Sequence[str]) -> list[Match]:
        """The claims that the post makes or quotes, the closest first, and of equals the newest."""
        terms = self._find(set(post.terms))
        terms = terms[terms >= 0]
        counts = self.starts[terms + 1] - self.starts[terms]
        holders = self.holders[spans(self.starts[terms], counts)]
        shared = np.bincount(holders, np.repeat(self.weights[terms], counts), len(self.totals))
        rows = np.flatnonzero(shared >= _SHARES[-1] * self.totals)
        rows = rows[shared[rows] >= self._needed(rows) * self.totals[rows]]
        rows = rows[np.lexsort([-rows, -shared[rows] / self.totals[rows]])[:_CANDIDATES]]
        found = [self._closest(post, row, Wording.of(str(texts[row]))) for row in rows.tolist()]
        found = [match for match in found if match.score >= self._needed(match.row)]
        return sorted(found, key=lambda match: (-match.score, -self.sizes[match.row]))

    def _needed(self, rows: Ints | int) -> Floats:
        return np.asarray(np.interp(self.sizes[rows], _SIZES, _SHARES))

    def _find(self, terms: Iterable[str]) -> Ints:
        hashes = _hashes(terms)
        places = np.searchsorted(self.hashes, hashes)
        return np.where(places < np.searchsorted(self.hashes, hashes, side="right"), places, -1)

    def _closest(self, post: Wording, row: int, claim: Wording) -> Match:
        """The stretch of the post that holds most of the claim: scattered terms are no match."""
        weight_of = dict(
            zip(claim.terms, self.weights[self._find(claim.terms)].tolist(), strict=True)
        )
        hits = [at for at, term in enumerate(post.terms) if term in weight_of]
        if len(weight_of) > _ENOUGH_TERMS:
            phrases = set(pairwise(claim.terms))
            hits = [at for at in hits if tuple(post.terms[at : at + 2]) in phrases]
        window = _WINDOW * min(len(claim.terms), _ENOUGH_TERMS)
        held: Counter[str] = Counter()
        first, weight, best = 0, 0.0, (0.0, 0, 0)
        for at in hits:
            weight += weight_of[post.terms[at]] * (not held[post.terms[at]])
            held[post.terms[at]] += 1
            while at - hits[first] >= window or held[post.terms[hits[first]]] > 1:
                gone = post.terms[hits[first]]
                held[gone] -= 1
                weight -= weight_of[gone] * (not held[gone])
                first += 1
            if weight > best[0] + 1e-9:
                best = (weight, post.places[hits[first]], post.places[at] + len(post.terms[at]))
        return Match(row, min(round(best[0] / float(self.totals[row]), 6), 1), claim, best[1:])


def _hashes(terms: Iterable[str]) -> Ints:
    return np.array([crc32(term.encode()) for term in terms], np.int64)
