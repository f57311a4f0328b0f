"""Index arithmetic for rows of unequal length that lie end to end in one flat array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def offsets_of(sizes: NDArray[Any]) -> Ints:
    """Where each row starts, then the total: sizes [2, 0, 3] give [0, 2, 2, 5]."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(sizes: NDArray[Any]) -> Ints:
    """The row of each element: sizes [2, 0, 3] give [0, 0, 2, 2, 2]."""
    return np.repeat(np.arange(len(sizes)), sizes)


def spans(starts: NDArray[Any] | int, sizes: NDArray[Any]) -> Ints:
    """Ranges end to end: starts [7, 1] and sizes [2, 3] give [7, 8, 1, 2, 3]."""
    offsets = offsets_of(sizes)
    ranges: Ints = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    return ranges


def occurrences(keys: NDArray[Any]) -> Ints:
    """How many equal keys come before each: [7, 3, 7, 7] gives [0, 0, 1, 2]."""
    before = np.empty(len(keys), np.int64)
    before[np.argsort(keys, kind="stable")] = spans(0, np.unique(keys, return_counts=True)[1])
    return before


def codes_of(values: pa.Array | pa.ChunkedArray) -> Ints:
    """A number for each distinct value, from 0 in order of appearance; -1 for null."""
    coded = values.dictionary_encode()
    chunks = coded.chunks if isinstance(coded, pa.ChunkedArray) else [coded]
    indices = pa.chunked_array([chunk.indices for chunk in chunks], pa.int32())
    return np.asarray(indices.fill_null(-1), np.int64)


def farthest(links: Ints) -> Ints:
    """Where each row's chain of links ends: at a row that links to itself, or on a loop."""
    for _ in range(len(links).bit_length()):
        links, before = links[links], links  # twice as far each time
        if (links == before).all():
            break
    return links


def sizes_of(lists: pa.ListArray) -> Ints:
    """The length of each list."""
    return np.asarray(np.diff(lists.offsets.to_numpy()), np.int64)


def nest(values: pa.Array, sizes: NDArray[Any]) -> pa.ListArray:
    """Cut flat values into lists of the given sizes."""
    return pa.ListArray.from_arrays(pa.array(offsets_of(sizes), pa.int32()), values)


def slice_lists(lists: pa.ListArray, starts: Ints | int, stops: Ints | int) -> pa.ListArray:
    """`row[start:stop]` of each list."""
    sizes = np.maximum(np.minimum(sizes_of(lists), stops) - starts, 0)
    return nest(lists.values.take(spans(lists.offsets.to_numpy()[:-1] + starts, sizes)), sizes)


def join_lists(first: pa.ListArray, second: pa.ListArray) -> pa.ListArray:
    """`first[i] + second[i]` for each row."""
    owners = np.concatenate([owners_of(sizes_of(first)), owners_of(sizes_of(second))])
    values = pa.concat_arrays([first.flatten(), second.flatten()])
    return nest(values.take(np.argsort(owners, kind="stable")), sizes_of(first) + sizes_of(second))


def pack(sizes: NDArray[Any], budget: int, most_rows: int) -> Iterator[slice]:
    """Group consecutive rows within a budget of elements. A row above it gets its own group."""
    offsets, start = offsets_of(sizes), 0
    while start < len(sizes):
        fitting = int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1
        stop = max(start + 1, min(fitting, start + most_rows))
        yield slice(start, stop)
        start = stop
