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
