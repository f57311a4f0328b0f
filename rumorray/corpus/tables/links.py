"""Finding each post's source by its root, its parent or its file's name, in linear time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.schema import with_columns
from rumorray.ragged import Bools, Ints, codes_of, farthest, occurrences

KEYS = ["id", "root", "parent", "split", "file", "holder", "repost"]
NONE = -1

_IDS = ("id", "root", "parent")
_BLANKS = ("0", "-1")  # what databases write for no link, unless a post has that id
_NAMES_TRIED = 3  # the file's, and those of two folders


@dataclass(frozen=True)
class Links:
    """For each post."""

    source: Ints  # the first row that has its source's id; NONE if there is no such row
    is_source: Bools
    ids: pa.ChunkedArray


@dataclass(frozen=True)
class _Codes:
    """Ids as numbers, so that an array can stand for a dictionary of them. NONE is no id."""

    own: Ints
    root: Ints
    parent: Ints
    places: Ints  # [files, _NAMES_TRIED]
    bearers: Ints  # how many posts have each id; its last slot is NONE's, and holds 0

    @classmethod
    def of(cls, keys: pa.Table, files: Sequence[str]) -> Self:
        places = [name for file in files for name in _place_names(file)]
        texts = [chunk for name in _IDS for chunk in keys[name].chunks]
        codes = codes_of(
            pa.chunked_array([*texts, pa.array([*places, *_BLANKS], pa.large_string())])
        )
        own, root, parent, by_place, blanks = np.split(
            codes, np.cumsum([len(keys)] * 3 + [len(places)])
        )
        bearers = np.bincount(own[own != NONE], minlength=codes.max() + 2)
        for links in (root, parent):
            links[np.isin(links, blanks) & (bearers[links] == 0)] = NONE
        parent[parent == own] = NONE
        return cls(own, root, parent, by_place.reshape(-1, _NAMES_TRIED), bearers)

    def rows_by_id(self, *preferences: Bools) -> Ints:
        """For each id, the first row that has it among the first of these sets that does."""
        row_of = np.full(len(self.bearers), NONE)
        for among in reversed(preferences):
            rows = np.flatnonzero(among & (self.own != NONE))[::-1]
            row_of[self.own[rows]] = rows  # of equal ids, the last one written stays
        return row_of


def link(keys: pa.Table, files: Sequence[str]) -> Links:
    """`keys` has the columns KEYS, and `invented`: whether a post's id was made up for it."""
    keys = _with_distinct_ids(keys)
    codes, holder = _Codes.of(keys, files), np.asarray(keys["holder"].fill_null(NONE))
    listed = np.asarray(keys["repost"])  # in a file of reposts, whose ids may be a series apart
    is_post = ~listed & (holder == NONE)
    is_source = _are_sources(codes, is_post)
    up = holder.copy()
    for step in _steps_up(codes, is_source, is_post, listed, np.asarray(keys["file"])):
        up = np.where(up == NONE, step, up)
    top = farthest(up)
    return Links(np.where(is_source[top], top, NONE), is_source, keys["id"])


def _are_sources(codes: _Codes, is_post: Bools) -> Bools:
    """A post without links; or one that is its own root, if no such post has its id."""
    unparented = is_post & (codes.parent == NONE)
    unlinked = unparented & (codes.root == NONE)
    own_root = unparented & (codes.root == codes.own)
    return np.asarray(unlinked | (own_root & (codes.rows_by_id(unlinked)[codes.own] == NONE)))


def _steps_up(
    codes: _Codes, is_source: Bools, is_post: Bools, listed: Bools, file: Ints
) -> Iterator[Ints]:
    """The row that each row leads to, by one rule after another, the surest first."""
    sources = codes.rows_by_id(is_source)
    yield np.where(is_source, sources[codes.own], NONE)  # a copy leads to the first
    yield sources[codes.root]
    # A root may be a repost itself, as a quote is. A listed repost's root is never a listed one.
    anything = codes.rows_by_id(is_source, is_post, np.ones_like(is_post))
    roots = np.where(listed, codes.rows_by_id(is_post)[codes.root], anything[codes.root])
    yield np.where(codes.root == codes.own, NONE, roots)

    stranded = listed & (codes.root != NONE)  # its source is absent, whatever its parent's id
    parents = np.where(stranded, NONE, anything[codes.parent])
    yield np.where(codes.bearers[codes.parent] == 1, parents, NONE)
    named = sources[codes.places]
    by_file = named[np.arange(len(named)), (named != NONE).argmax(axis=1)]
    yield np.where(listed & ~stranded, by_file[file], NONE)
    yield parents
    yield np.arange(len(file))  # nowhere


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
    posts = keys.select(["id", "split"]).drop_null()
    parts = posts.group_by("id").aggregate([("split", "count_distinct")])
    in_several = parts["id"].filter(pc.greater(parts["split_count_distinct"], 1))
    # A corpus that is added to has such names already.
    named_before = posts["id"].filter(pc.is_in(_joined(posts["split"], posts["id"]), posts["id"]))
    shared = pa.chunked_array([*in_several.chunks, *named_before.chunks], pa.large_string())
    scoped = {
        name: pc.if_else(
            pc.is_in(keys[name], shared), _joined(keys["split"], keys[name]), keys[name]
        )
        for name in _IDS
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
