"""The repost counts at which every detector may decide, and cascades cut at a count."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.schema import column, milliseconds, repost_counts, with_reposts
from rumorray.ragged import Ints, owners_of, sizes_of, slice_lists


def checkpoints(reposts: int) -> Ints:
    """0, 2, 5, every 10 up to 100, then a quarter more each time, to the first past `reposts`."""
    counts = [0, 2, 5, *range(10, 101, 10)]
    while counts[-1] <= reposts:
        counts.append(counts[-1] + counts[-1] // 4)
    return np.array(counts[: np.searchsorted(counts, reposts, side="right") + 1])


def prefixes(cascades: pa.Table, reposts: Ints | int) -> pa.Table:
    """Each cascade cut after so many reposts."""
    return with_reposts(cascades, slice_lists(column(cascades, "reposts"), 0, reposts))


def cut_at_random(cascades: pa.Table, rng: np.random.Generator) -> Ints:
    """A count of reposts for each cascade, even in its logarithm, as the checkpoints about are."""
    return np.asarray((repost_counts(cascades) + 2) ** rng.random(len(cascades)) - 1, np.int64)


def reposts_within(cascades: pa.Table, minutes: float) -> Ints:
    """How many reposts came at most so many minutes after each source. Untimed ones never do."""
    lists = column(cascades, "reposts")
    owner = owners_of(sizes_of(lists))
    delays = (
        milliseconds(lists.flatten().field("time")) - milliseconds(column(cascades, "time"))[owner]
    )
    return np.bincount(owner[delays <= minutes * 60_000], minlength=len(cascades))


def times_at(cascades: pa.Table, reposts: Ints) -> pa.Array:
    """When each cascade had so many reposts: never before its source, and null if unknown."""
    lists, source = column(cascades, "reposts"), column(cascades, "time")
    last = pa.array(lists.offsets.to_numpy()[:-1] + reposts - 1, mask=reposts == 0)
    latest = pc.if_else(reposts == 0, source, lists.values.field("time").take(last))
    return pc.if_else(pc.less(latest, source).fill_null(False), source, latest)
