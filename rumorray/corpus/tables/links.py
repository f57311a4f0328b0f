"""Finding each post's source by its root, its parent or its file's name, in linear time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.schema import with_columns
from rumorray.ragged import Bools, Ints, codes_of, farthest, occurrences

KEYS = ["id", "root", "parent", "split", "file", "holder", "repost"]
NONE = -1

_NO_LINK = ("0", "-1")  # what databases write for none, unless a post has that id
_NAMES_TRIED = 3  # the file's, and those of two folders


@dataclass(frozen=True)
class Links:
    """For each post."""

    source: Ints  # the first row that has its source's id; NONE if there is no such row
    is_source: Bools
    ids: pa.ChunkedArray


def link(keys: pa.Table, files: Sequence[str]) -> Links:
    """`keys` has the columns KEYS, and `invented`: whether a post's id was made up for it."""
    keys = _with_distinct_ids(keys)
    count, holder = len(keys), np.asarray(keys["holder"].fill_null(NONE))
    nested, rows = holder != NONE, np.arange(len(keys))
    places = pa.array([name for file in files for name in _place_names(file)], pa.large_string())
    names = [*keys["id"].chunks, *keys["root"].chunks, *keys["parent"].chunks, places]
    names.append(pa.array(_NO_LINK, pa.large_string()))
    codes = codes_of(pa.chunked_array(names))
    own, root, parent, by_place, blanks = np.split(
        codes, np.cumsum([count, count, count, len(places)])
    )
    # One more slot, so that the code -1 looks up nothing.
    bearers = np.bincount(own[own != NONE], minlength=codes.max() + 2)
    for links in (root, parent):
        links[np.isin(links, blanks) & (bearers[links] == 0)] = NONE
    parent[parent == own] = NONE

    unparented = ~nested & ~np.asarray(keys["repost"]) & (parent == NONE)
    unlinked = unparented & (root == NONE)
    # A post that is its own root is a source, unless another with its id has no root at all.
    has_unlinked = np.zeros(len(bearers), bool)
    has_unlinked[own[unlinked]] = True
    is_source = unlinked | (unparented & (root == own) & ~has_unlinked[own])

    row_of = np.full(len(bearers), NONE)
    for preferred in (nested, ~nested, is_source):  # the last to write wins: the first source
        row_of[own[preferred][::-1]] = rows[preferred][::-1]
    row_of[NONE] = NONE

    named = row_of[by_place].reshape(-1, _NAMES_TRIED)
    named = np.where((named != NONE) & is_source[named], named, NONE)
    by_file = named[np.arange(len(named)), (named != NONE).argmax(axis=1)]
    by_name = np.where(np.asarray(keys["repost"]) & (root == NONE), by_file[keys["file"]], NONE)
    up = np.where(is_source, row_of[own], holder)
    by_root = np.where((root == own) & ~is_source[row_of[root]], NONE, row_of[root])
    by_only_parent = np.where(bearers[parent] == 1, row_of[parent], NONE)
    for candidate in (by_root, by_only_parent, by_name, row_of[parent], rows):
        up = np.where(up == NONE, candidate, up)
    top = farthest(up)
    return Links(np.where(is_source[top], top, NONE), is_source, keys["id"])


def _with_distinct_ids(keys: pa.Table) -> pa.Table:
    """Number made-up ids that repeat, and name the part where ids start anew in each."""
    invented = np.asarray(keys["invented"])
    if invented.any():
        ids = keys["id"].filter(invented).combine_chunks()
        turn = pa.array(1 + occurrences(codes_of(ids)))
        numbered = _joined(ids, pc.if_else(pc.equal(turn, 1), None, turn))
        whole = pc.replace_with_mask(keys["id"].combine_chunks(), pa.array(invented), numbered)
        keys = with_columns(keys, id=whole)
    if pc.count_distinct(keys["split"]).as_py() < 2:
        return keys
    parts = keys.filter(keys["holder"].is_null()).group_by("id")
    parts = parts.aggregate([("split", "count_distinct")])
    shared = parts["id"].filter(pc.greater(parts["split_count_distinct"], 1)).drop_null()
    scoped = {
        name: pc.if_else(pc.is_in(ids, shared), _joined(keys["split"], ids), ids)
        for name, ids in zip(KEYS[:3], keys.select(KEYS[:3]), strict=True)
    }
    return with_columns(keys, **scoped)


def _joined(first: pa.Array, second: pa.Array) -> pa.Array:
    """`first-second`, or whichever of them is there."""
    parts = [part.cast(pa.large_string()) for part in (first, second)]
    both = pc.binary_join_element_wise(*parts, pa.scalar("-", pa.large_string()))
    return pc.coalesce(both, *parts)


def _place_names(file: str) -> list[str | None]:
    path = PurePosixPath(file)
    return [path.stem, path.parent.name or None, path.parent.parent.name or None]
