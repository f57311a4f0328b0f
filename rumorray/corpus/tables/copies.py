"""Posts that were read more than once, as happens when crawls overlap or a corpus is added to."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.arrange import COPIES
from rumorray.corpus.labels import class_named
from rumorray.corpus.schema import column, with_columns
from rumorray.ragged import Bools, codes_of, occurrences
from rumorray.storage.digests import digest
from rumorray.text.normalize import normalize

_OPENING = 8  # characters


@dataclass(frozen=True)
class Clashes:
    """For each source: why it cannot join the first with its id, and if it is another post."""

    reasons: pa.StringArray
    other_post: Bools


def merge_sources(sources: pa.Table, repairs: Counter[str]) -> tuple[pa.Table, Clashes]:
    """One source for each `cascade`, by which they are sorted. Copies fill what the first lacks."""
    cascade = np.asarray(sources["cascade"])
    _, first, counts = np.unique(cascade, return_index=True, return_counts=True)
    reasons: list[str | None] = [None] * len(sources)
    other_post = np.zeros(len(sources), bool)
    repeated = np.flatnonzero(np.repeat(counts > 1, counts))
    rows = sources.take(repeated).append_column("at", [repeated]).to_pylist()
    merged = []
    for _, (kept, *copies) in groupby(rows, itemgetter("cascade")):
        for copy in copies:
            if not _same_post(kept, copy):
                other_post[copy["at"]] = True
                reasons[copy["at"]] = (
                    f"id: another post has the id {copy['id']!r}. If ids are only row numbers, "
                    "pass --map id= to do without them."
                )
            elif len({class_named(one["label"]) for one in (kept, copy) if one["label"]}) > 1:
                reasons[copy["at"]] = (
                    f"label: the post {copy['id']!r} is labelled {copy['label']!r} here and "
                    f"{kept['label']!r} before."
                )
            else:
                kept = _filled(kept, copy)
                repairs[COPIES] += 1
        merged.append(kept)
    first[counts > 1] = len(sources) + np.arange(len(merged))
    every = pa.concat_tables([sources, pa.Table.from_pylist(merged, sources.schema)])
    return every.take(first), Clashes(pa.array(reasons, pa.string()), other_post)


def repeated_reposts(posts: pa.Table, kept: Bools, repairs: Counter[str]) -> Bools:
    """Reposts without ids that came already, with a copy of their source or in another file.

    Equal reposts that came together are several people's, so each list's nth meets the others'.
    """
    repeated = np.zeros(len(posts), bool)
    rows = np.flatnonzero(kept & np.asarray(posts["id"].is_null()))
    unnamed = posts.take(rows).flatten()
    cascade = np.asarray(unnamed["cascade"])
    # Two pages may well hold two people's "转发微博", unless a time and an author tell otherwise.
    telling = pc.and_(unnamed["time"].is_valid(), unnamed["author.id"].is_valid())
    by_file = pc.if_else(telling, pc.subtract(-2, unnamed["file"]), -1)
    origin = np.asarray(pc.coalesce(unnamed["holder"], by_file))
    mixed = np.isin(cascade, cascade[1:][(np.diff(cascade) == 0) & (np.diff(origin) != 0)])
    if mixed.any():
        alike = unnamed.filter(mixed)
        traits = [codes_of(alike[name]) for name in ("cascade", "text", "time", "author.id")]
        content = _row_codes(*traits)
        turn = occurrences(_row_codes(content, origin[mixed]))
        repeated[rows[mixed]] = occurrences(_row_codes(content, turn)) > 0
        repairs[COPIES] += int(repeated.sum())
    return repeated


def with_own_ids(reposts: pa.Table) -> pa.Table:
    """Rename each row that has the id of another repost, but is no copy: ids may number rows."""
    ids = codes_of(reposts["id"])
    keys = np.asarray(reposts["cascade"]) * len(reposts) + ids
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    later = (
        (first[group] != np.arange(len(ids))) & (ids >= 0) & np.asarray(reposts["holder"].is_null())
    )
    rows = np.flatnonzero(later)
    earlier, own = (
        reposts.select(["id", "text", "time"]).take(some) for some in (first[group[rows]], rows)
    )
    names = [
        post["id"] if _same_post(one, post) else f"{post['id']}-{digest(post['text'])[:6]}"
        for one, post in zip(earlier.to_pylist(), own.to_pylist(), strict=True)
    ]
    renamed = pc.replace_with_mask(
        column(reposts, "id"), pa.array(later), pa.array(names, pa.string())
    )
    return with_columns(reposts, id=renamed)


def _same_post(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """A crawler may cut a text short, or see it edited, but its time and its opening stay."""
    if one["text"] == other["text"]:
        return True
    texts = {"".join(normalize(post["text"] or "").split()) for post in (one, other)} - {""}
    opening = min([_OPENING, *(len(text.rstrip(".")) for text in texts)])
    at_once = one["time"] is not None and one["time"] == other["time"]
    return len(texts) < 2 or (at_once and len({text[:opening] for text in texts}) == 1)


def _filled(kept: Any, copy: Any) -> Any:
    if isinstance(kept, dict) and copy:
        return {key: _filled(value, copy[key]) for key, value in kept.items()}
    return copy if kept in (None, "") else kept


def _row_codes(*columns: np.ndarray) -> np.ndarray:
    return np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)[1]
