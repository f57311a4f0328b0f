"""The Arrow form of cascades: one row each, with the reposts nested and in order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.ragged import Ints, sizes_of

PARTS = ("train", "validation", "test")

TIME = pa.timestamp("ms", "UTC")

AUTHOR = pa.struct(
    [
        ("id", pa.string()),
        ("name", pa.string()),
        ("followers", pa.int64()),
        ("following", pa.int64()),
        ("posts", pa.int64()),
        ("verified", pa.bool_()),
        ("recent_posts", pa.int64()),  # in the last six months
        ("likes", pa.int64()),
    ]
)

REPOST = pa.struct(
    [
        ("id", pa.string()),
        ("parent", pa.string()),  # another repost's id; null for the source
        ("kind", pa.string()),
        ("time", TIME),
        ("date", pa.date32()),  # in place of the time, where no hour is known
        ("text", pa.string()),
        ("author", AUTHOR),
    ]
)

CASCADE = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        ("time", TIME),
        ("date", pa.date32()),
        ("utc_offset", pa.int32()),  # seconds; the source's own clock, for showing times
        ("label", pa.string()),
        ("topic", pa.string()),
        ("event", pa.string()),
        ("split", pa.string()),  # the part that the corpus's makers put it in
        ("images", pa.int64()),
        ("author", AUTHOR),
        ("reposts", pa.list_(REPOST)),
    ]
)


def build_reposts(*, author_id: pa.Array, **fields: pa.Array) -> pa.StructArray:
    """Reposts from the columns that are known. The other fields are null."""
    return build_struct(REPOST, author=build_struct(AUTHOR, id=author_id), **fields)


def column(table: pa.Table, name: str) -> pa.Array:
    """A column as one array, without a copy if it is in one piece."""
    chunked = table[name]
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def repost_counts(cascades: pa.Table) -> Ints:
    """How many reposts each cascade has."""
    return sizes_of(column(cascades, "reposts"))


def with_reposts(cascades: pa.Table, reposts: pa.ListArray) -> pa.Table:
    """The same sources with other reposts."""
    return with_columns(cascades, reposts=reposts)


def with_columns(table: pa.Table, **columns: pa.Array) -> pa.Table:
    """The same table with other values in some columns."""
    for name, values in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, values)
    return table


def author_names(authors: pa.StructArray) -> pa.StringArray:
    """What each author is known by: the id, or else the name."""
    return pc.coalesce(pc.struct_field(authors, "id"), pc.struct_field(authors, "name"))


def milliseconds(times: pa.Array) -> np.ndarray:
    """Times as floats since 1970, with NaN for a missing one."""
    values: np.ndarray = times.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(False)
    return values


def posted(sources: pa.Table) -> np.ndarray:
    """As `milliseconds`, of each source's time, or else of the start of its date."""
    days = column(sources, "date").cast(pa.timestamp("ms")).cast(TIME)
    return milliseconds(pc.coalesce(column(sources, "time"), days))


def build_struct(shape: pa.StructType, **known: pa.Array) -> pa.StructArray:
    """Values of a shape from the fields that are known. The others are null."""
    length = len(next(iter(known.values())))
    parts = [known.get(field.name, pa.nulls(length, field.type)) for field in shape]
    return pa.StructArray.from_arrays(parts, fields=list(shape))
