"""Fields that the classes do not have alike, and cascades without them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import AUTHOR, author_names, build_struct, column, with_columns
from rumorray.ragged import Floats, nest, owners_of, sizes_of

MEANINGS = {
    "time": "the sources' times",
    "author": "the sources' authors",
    "reposts.time": "the reposts' times",
    "reposts.text": "the reposts' text",
    "reposts.kind": "the reposts' kinds",
    "reposts.parent": "the reposts' parents (a tree)",
    "reposts.author": "the reposts' authors",
}

_GAP = 0.4  # between two classes' shares of cascades that have a field
_FEW_REPOSTS = 5  # so few may all be empty, or all answer the source, by chance
_FEW_CASCADES, _MOST_SHARDS = 10, 32


def holds(corpus: Corpus, name: str) -> bool:
    """Whether any post has a value in a field."""
    return any(_present(shard.read([name]), name).any() for shard in corpus.shards)


def lopsided(corpus: Corpus, names: Sequence[str]) -> list[str]:
    """The fields whose mere presence would tell the class, as if two crawlers had been at work."""
    sample = replace(corpus, shards=corpus.shards[:: -(-len(corpus.shards) // _MOST_SHARDS)])
    found = []
    for name in (name for name in names if name in MEANINGS):
        has = np.concatenate([_coverage(shard.read([name]), name) for shard in sample.shards])
        by_class = [has[(sample.labels == one) & ~np.isnan(has)] for one in set(sample.labels)]
        shares = [values.mean() for values in by_class if len(values) >= _FEW_CASCADES]
        if shares and np.ptp(shares) > _GAP:
            found.append(name)
    return found


def without(names: Sequence[str], cascades: pa.Table) -> pa.Table:
    """The same cascades, with nulls in some fields."""
    for name in names:
        outer, _, inner = name.partition(".")
        values = column(cascades, outer)
        if inner:
            flat = values.flatten()
            fields = dict(zip(flat.type.names, flat.flatten(), strict=True))
            fields[inner] = pa.nulls(len(flat), fields[inner].type)
            emptied = nest(build_struct(flat.type, **fields), sizes_of(values))
        else:
            emptied = pa.nulls(len(values), values.type)
        cascades = with_columns(cascades, **{outer: emptied})
    return cascades


def _present(cascades: pa.Table, name: str) -> np.ndarray:
    outer, _, inner = name.partition(".")
    values = column(cascades, outer).flatten().field(inner) if inner else column(cascades, outer)
    values = author_names(values) if values.type == AUTHOR else values
    present = pc.not_equal(values, "") if values.type == pa.string() else values.is_valid()
    return np.asarray(present.fill_null(False))


def _coverage(cascades: pa.Table, name: str) -> Floats:
    """Whether each cascade has the field, or NaN if it is too short to say."""
    if not name.startswith("reposts"):
        return _present(cascades, name).astype(float)
    sizes = sizes_of(column(cascades, "reposts"))
    has = np.bincount(owners_of(sizes)[_present(cascades, name)], minlength=len(sizes)) > 0
    return np.where(sizes >= _FEW_REPOSTS, has, np.nan)
