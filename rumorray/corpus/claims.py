"""Grouping cascades that make the same claim, without comparing all pairs."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column
from rumorray.ragged import Floats, Ints, codes_of, offsets_of
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.places import fetched
from rumorray.text.normalize import normalize

NEAR_DUPLICATE = 0.3  # Jaccard similarity of two sources' shingles

# Nine bytes of UTF-8 are three Chinese characters or about two English words. Three letters
# would make unrelated English posts look alike.
_SHINGLE_BYTES = 9
# Two MinHash values a band: a pair at the threshold shares a band with probability .9999.
_BANDS = 100
_NEIGHBOURS = 4
_NOISE = regex.compile(r"https?:[!-~]*|@[\w-]+|\[\w{1,10}\]|\W")


def wording_groups(corpus: Corpus) -> Ints:
    """A number for each cascade, shared along chains of near-duplicate sources."""

    def build(folder: Path) -> None:
        sources = corpus.read(["id", "text"])
        order = np.asarray(pc.sort_indices(sources["id"]))  # the order of reading must not matter
        coded = wordings(sources.take(order)).dictionary_encode()
        codes = codes_of(coded.indices)
        near = _firsts(codes)[near_duplicates(coded.dictionary.to_pylist())]
        groups = np.empty(len(order), np.int64)
        groups[order] = _connected(len(order), near, _equal(codes))
        np.save(folder / "groups.npy", groups)

    with fetched(cached(cache_path("claims", corpus.checksum), build)) as folder:
        groups: Ints = np.load(folder / "groups.npy")
    return groups


def wordings(sources: pa.Table) -> pa.StringArray:
    """Each source's text without links, names, emoticons and signs."""
    raw = column(sources, "text").fill_null("").to_pylist()
    return pa.array([_NOISE.sub("", normalize(text)) or text or None for text in raw], pa.string())


def join_groups(*groupings: Ints) -> Ints:
    """Groups that hold together whatever any grouping does. -1 is in no group."""
    return _connected(len(groupings[0]), *map(_equal, groupings))


def near_duplicates(texts: list[str]) -> Ints:
    """Pairs [2, pairs] of similar texts: enough of them to connect each cluster.

    MinHash proposes pairs, and each is then checked exactly.
    """
    if len(texts) < 2:
        return np.zeros((2, 0), np.int64)
    shingles = shingle_matrix(texts)
    rng = np.random.default_rng(0)
    linked, checked = [], np.zeros(0, np.int64)
    for _ in range(_BANDS):
        band = _min_hash(shingles, rng) << np.uint64(32) | _min_hash(shingles, rng)
        # Meeting only a few neighbours keeps the work linear when a band holds thousands.
        order = np.lexsort([_min_hash(shingles, rng), band])
        gaps = range(1, _NEIGHBOURS + 1)
        pairs = np.hstack([np.sort([order[:-gap], order[gap:]], axis=0) for gap in gaps])
        pairs = pairs[:, band[pairs[0]] == band[pairs[1]]]
        codes = np.setdiff1d(pairs[0] * len(texts) + pairs[1], checked, assume_unique=True)
        pairs = np.stack(np.divmod(codes, len(texts)))
        similar = _jaccard(shingles, pairs) >= NEAR_DUPLICATE
        linked.append(pairs[:, similar])
        checked = np.concatenate([checked, codes[similar]])
    return np.hstack(linked)


def shingle_matrix(texts: list[str]) -> csr_array:
    """Which shingles each text holds, as a sparse [texts, shingles] matrix of ones."""
    padded = [text.encode().ljust(_SHINGLE_BYTES) for text in texts]
    bounds = offsets_of(np.array([len(text) for text in padded]))
    data = np.frombuffer(b"".join(padded), np.uint8)
    starts = np.flatnonzero(data & 0xC0 != 0x80)  # where a character begins
    owner = np.searchsorted(bounds, starts, side="right") - 1
    whole = starts + _SHINGLE_BYTES <= bounds[owner + 1]
    starts, owner = starts[whole], owner[whole]
    codes = np.zeros(len(starts), np.uint64)
    for shift in range(_SHINGLE_BYTES):
        codes = codes * np.uint64(1_000_003) + data[starts + shift]
    # Numbered by value, so that the hashes do not depend on the order of the texts.
    shingle = np.unique(codes, return_inverse=True)[1]
    return csr_array((np.ones(len(owner), bool), (owner, shingle))).astype(np.int32)


def _min_hash(shingles: csr_array, rng: np.random.Generator) -> NDArray[np.uint64]:
    values = rng.integers(2**32, size=shingles.shape[1], dtype=np.uint32)
    return np.minimum.reduceat(values[shingles.indices], shingles.indptr[:-1]).astype(np.uint64)


def _jaccard(shingles: csr_array, pairs: Ints) -> Floats:
    shared = shingles[pairs[0]].multiply(shingles[pairs[1]]).sum(axis=1)
    similarity: Floats = shared / (np.diff(shingles.indptr)[pairs].sum(axis=0) - shared)
    return similarity


def _firsts(codes: Ints) -> Ints:
    """The first row with each code."""
    rows, firsts = np.flatnonzero(codes >= 0)[::-1], np.zeros(codes.max(initial=0) + 1, np.int64)
    firsts[codes[rows]] = rows
    return firsts


def _equal(codes: Ints) -> Ints:
    """Pairs [2, pairs] that tie each row to the first one with its code."""
    rows = np.flatnonzero(codes >= 0)
    return np.stack([rows, _firsts(codes)[codes[rows]]])


def _connected(count: int, *pairs: Ints) -> Ints:
    links = np.hstack(pairs)
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
