"""The λ solver: the weights under which the objectives' gradients add up shortest.

    minimise  λᵀ G λ   subject to  Σ λ = 1  and  λ ≥ bounds      (IDMO-SA, equation 25)

G is the Gram matrix of the gradients. The shortest sum is a direction that lowers every objective.
"""

from itertools import combinations

import numpy as np

from rumorray.ragged import Floats


def min_norm(gram: Floats, bounds: Floats) -> Floats:
    """The exact minimum, found by trying every set of weights that may leave its bound."""
    count, spare = len(bounds), 1 - bounds.sum()
    gram = gram / max(np.abs(gram).max(), np.finfo(float).tiny)
    candidates = []
    for size in range(count, 0, -1):
        for free in map(list, combinations(range(count), size)):
            system = np.ones((size + 1, size + 1))
            system[:size, :size], system[size, size] = gram[np.ix_(free, free)], 0
            # Least squares, because parallel gradients make the system singular.
            extra = np.linalg.lstsq(system, np.append(-gram[free] @ bounds, spare))[0][:size]
            if extra.min() >= -1e-12:  # rounding may put a weight just under its bound
                weights = bounds.copy()
                weights[free] += np.maximum(extra, 0)
                candidates.append(weights)
    return min(candidates, key=lambda weights: float(weights @ gram @ weights))


def scale_free(gram: Floats) -> Floats:
    """The Gram matrix of the gradients at unit length.

    On raw gradients the objective with the smallest one takes all the weight. An objective with
    no gradient counts as unrelated to the others.
    """
    lengths = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    cosines: Floats = gram / lengths / lengths[:, None]
    np.fill_diagonal(cosines, 1)
    return cosines
