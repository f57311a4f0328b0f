"""Word vectors from counts: the matrix that skip-gram approaches step by step, factorised at once.

That matrix is the pointwise mutual information of a word and its neighbours (Levy and Goldberg
2014). The weighting follows skip-gram's own (Levy, Goldberg and Dagan 2015).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from rumorray.ragged import Ints

_COMMON = 1e-3  # a word with more than this share of the text is thinned out
_SMOOTHING = 0.75  # of the neighbours' frequencies, so that rare ones do not dominate


def factorise(
    ids: Ints, posts: Ints, words: int, size: int, window: int, seed: int
) -> NDArray[np.float32]:
    """Vectors [words, size] from each token's word and post. A word without neighbours has 0s."""
    from sklearn.utils.extmath import randomized_svd

    shares = np.bincount(ids, minlength=words) / max(len(ids), 1)
    kept = np.random.default_rng(seed).random(len(ids)) ** 2 * shares[ids] < _COMMON
    information = _positive_information(_neighbours(ids[kept], posts[kept], words, window))
    axes, strengths, _ = randomized_svd(information, size, n_iter=3, random_state=seed)
    vectors = np.zeros((words, size), np.float32)
    vectors[:, : len(strengths)] = axes * np.sqrt(strengths)
    vectors[np.diff(information.indptr) == 0] = 0
    return vectors


def _neighbours(ids: Ints, posts: Ints, words: int, window: int) -> csr_array:
    """How often two words stand near each other in a post. The nearer, the more it counts."""
    narrow, counts = ids.astype(np.int32), csr_array((words, words), dtype=np.float32)
    for gap in range(1, window + 1):
        together = posts[gap:] == posts[:-gap]
        weights = np.full(together.sum(), 1 - (gap - 1) / window, np.float32)
        pairs = narrow[gap:][together], narrow[:-gap][together]
        counts += coo_array((weights, pairs), (words, words)).tocsr()
    return counts + counts.T


def _positive_information(counts: csr_array) -> csr_array:
    totals = counts.sum(axis=1)
    smoothed = totals**_SMOOTHING
    expected = np.repeat(totals, np.diff(counts.indptr)) * smoothed[counts.indices]
    counts.data = np.maximum(np.log(counts.data * smoothed.sum() / expected), 0)
    counts.eliminate_zeros()
    return counts
