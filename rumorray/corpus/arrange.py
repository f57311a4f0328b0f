"""Putting each cascade's reposts in order and mending its tree."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.schema import REPOST, column, with_reposts
from rumorray.ragged import Bools, Ints, codes_of, farthest, nest, owners_of, sizes_of

COPIES = "copies of a post dropped"

_SOURCE = -1


def arrange(cascades: pa.Table, repairs: Counter[str]) -> pa.Table:
    """Order reposts by (time, id), drop copies and give every repost a path to the source.

    Untimed reposts follow, by date and then as given. Repairs are added to `repairs`.
    """
    lists = column(cascades, "reposts")
    reposts, owner = lists.flatten(), owners_of(sizes_of(lists))
    if not len(reposts):
        return cascades
    order = _time_order(reposts, owner)
    source_key, key, parent_key = _keys(column(cascades, "id"), reposts, owner)

    kept = np.zeros(len(order), bool)
    kept[np.unique(key[order], return_index=True)[1]] = True
    kept |= key[order] < 0
    sources = cascades.select(["text", "time"])
    namesakes = np.flatnonzero((key[order] == source_key[owner]) & (key[order] >= 0))
    kept[namesakes] &= _differ(sources.take(owner[namesakes]), reposts.take(order[namesakes]))
    order, owner = order[kept], owner[kept]
    reposts, key, parent_key = reposts.take(order), key[order], parent_key[order]

    parent = pc.index_in(parent_key, pa.array(key)).fill_null(_SOURCE).to_numpy().astype(np.int64)
    parent[parent_key < 0] = _SOURCE
    unknown = (parent == _SOURCE) & (parent_key >= 0) & (parent_key != source_key[owner])
    circular = _circular(parent)

    repairs += Counter(
        {
            COPIES: int((~kept).sum()),
            "unknown parents taken as the source": int(unknown.sum()),
            "circular parents taken as the source": int(circular.sum()),
        }
    )
    fields = dict(zip(REPOST.names, reposts.flatten(), strict=True))
    fields["parent"] = pc.if_else((parent == _SOURCE) | circular, None, fields["parent"])
    reposts = pa.StructArray.from_arrays(list(fields.values()), fields=list(REPOST))
    return with_reposts(cascades, nest(reposts, np.bincount(owner, minlength=len(cascades))))


def _time_order(reposts: pa.StructArray, owner: Ints) -> Ints:
    time = reposts.field("time")
    tie_break = pc.if_else(time.is_valid(), reposts.field("id"), None)
    keys = pa.table({"owner": owner, "time": time, "id": tie_break, "date": reposts.field("date")})
    # Arrow's sort is stable and puts nulls last.
    order: Ints = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
    return np.asarray(order, np.int64)


def _differ(sources: pa.Table, reposts: pa.StructArray) -> Bools:
    """Which reposts are no copy of the source whose id they bear: both may be numbered from 1."""
    other_text = pc.not_equal(column(sources, "text"), reposts.field("text")).fill_null(False)
    same_time = pc.equal(column(sources, "time"), reposts.field("time")).fill_null(False)
    return np.asarray(pc.and_not(other_text, same_time))


def _keys(source_ids: pa.Array, reposts: pa.StructArray, owner: Ints) -> list[Ints]:
    """Source ids, repost ids and parent ids as integers unique to their cascade; -1 for none."""
    ids = pa.concat_arrays([source_ids, reposts.field("id"), reposts.field("parent")])
    codes = codes_of(ids)
    cascade = np.concatenate([np.arange(len(source_ids)), owner, owner])
    keys = np.where(codes < 0, -1, cascade * len(codes) + codes)
    return np.split(keys, [len(source_ids), len(source_ids) + len(reposts)])


def _circular(parent: Ints) -> Bools:
    """The reposts whose link closes a loop. Every loop has a link that does not point back."""
    on_loop = np.zeros(len(parent) + 1, bool)
    on_loop[farthest(np.append(parent, _SOURCE))] = True  # index -1, the source, links to itself
    return on_loop[:-1] & (parent >= np.arange(len(parent)))
