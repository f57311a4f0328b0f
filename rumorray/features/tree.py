"""Who answers whom, in cascades whose posts lie end to end."""

import numpy as np
import pyarrow as pa

from rumorray.ragged import Ints, codes_of, offsets_of, owners_of, sizes_of


def parents_of(reposts: pa.ListArray) -> Ints:
    """The row of each post's parent, where each cascade's rows are its source and its reposts.

    A source is its own parent. A parent that is yet to come is the source, as it is for a prefix.
    """
    sizes, flat = sizes_of(reposts), reposts.flatten()
    cascade, count = owners_of(sizes), len(flat)
    parents = offsets_of(sizes + 1)[owners_of(sizes + 1)]
    codes = codes_of(pa.concat_arrays([flat.field("id"), flat.field("parent")])).reshape(2, count)
    own, wanted = codes + cascade * (2 * count + 1)
    order = np.argsort(own, kind="stable")
    found = order[np.searchsorted(own[order], wanted).clip(max=count - 1)]
    linked = np.flatnonzero((codes[1] >= 0) & (own[found] == wanted) & (found < np.arange(count)))
    parents[linked + cascade[linked] + 1] = found[linked] + cascade[linked] + 1
    return parents


def layers_of(parents: Ints, deepest: int) -> Ints:
    """0 for a source, 1 for its reposts, 2 for theirs, and so on. Deeper ones give `deepest`."""
    layers, rows = np.zeros(len(parents), np.int64), np.arange(len(parents))
    for _ in range(deepest):
        layers += parents[rows] != rows
        rows = parents[rows]
    return layers
