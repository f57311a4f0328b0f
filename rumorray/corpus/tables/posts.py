"""Mapped rows as typed posts, one a row, before it is known which of them are sources."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray import limits
from rumorray.corpus.schema import AUTHOR, CASCADE, TIME, build_struct, column, with_columns
from rumorray.corpus.tables.recipe import Field, FieldMap, Recipe, Table
from rumorray.corpus.tables.rows import Cells, Objects, Rows
from rumorray.corpus.tables.typed import Times, read_column, without
from rumorray.corpus.times import ASK_ZONE, DateOrder, parse_zone
from rumorray.corpus.values import MISSING, MISSING_LABELS, PART_NAMES, quoted
from rumorray.errors import UserError
from rumorray.ragged import Floats, owners_of, sizes_of
from rumorray.spreadsheet import restore_all

SOURCE_FIELDS = [name for name in CASCADE.names if name != "reposts"]
POST = pa.struct(
    [
        *map(CASCADE.field, SOURCE_FIELDS),
        ("root", pa.string()),
        ("parent", pa.string()),
        ("kind", pa.string()),
        ("file", pa.int32()),
        ("line", pa.int64()),
        ("holder", pa.int64()),  # for a nested repost, the row of its batch that held it
        ("repost", pa.bool_()),  # true if its file holds only reposts
        ("fault", pa.string()),  # it rejects a source, and a repost loses only that field
        ("fatal", pa.string()),  # it rejects any post
    ]
)

NO_TEXT = "text: the row has no text, and seems to be no post."

_PLACE = re.compile(r"@(file|line|split|folder(\d?))")
_NO_ID = r"(?i)^(totals?|sum|合计|总计)$|[ ：]"  # a row of totals, or a note under the table
_LINKS = ("id", "root", "parent")


def is_column(name: str) -> bool:
    """Whether a mapping names a column, and not a constant or the row's place."""
    return not (name.startswith("=") or _PLACE.fullmatch(name))


def part_named_by(file: str) -> str | None:
    """The part that a name such as `Constraint_Val.csv` or `test/1.json` stands for."""
    path = PurePosixPath(file.lower())
    parts = {PART_NAMES.get(word) for word in re.split(r"[\W_\d]", path.stem)} - {None}
    return parts.pop() if len(parts) == 1 else PART_NAMES.get(path.parent.name)


def build_posts(length: int, **known: pa.Array) -> pa.Table:
    posts = build_struct(POST, **{"repost": pa.repeat(False, length), **known})
    return pa.Table.from_struct_array(posts)


def posts_of(cascades: pa.Table, file: int) -> pa.Table:
    """Cascades as posts, so that they can be merged with others."""
    lists = column(cascades, "reposts")
    reposts, holders = lists.flatten(), owners_of(sizes_of(lists))
    sources = build_posts(len(cascades), **{name: column(cascades, name) for name in SOURCE_FIELDS})
    fields = dict(zip(reposts.type.names, reposts.flatten(), strict=True))
    nested = build_posts(len(reposts), holder=pa.array(holders), **fields)
    posts = pa.concat_tables([sources, nested])
    return with_columns(posts, file=pa.repeat(pa.scalar(file, pa.int32()), len(posts)))


@dataclass
class Converter:
    """Reads the fields of batches of rows, as one recipe says."""

    recipe: Recipe
    files: Sequence[str]
    _orders: dict[int, DateOrder | None] = field(default_factory=dict)  # as each file has shown

    def convert(
        self, rows: Rows, table: Table, mapping: FieldMap, clocks: Floats | None = None
    ) -> pa.Table:
        """`clocks` are the UTC offsets to fall back on: those of nested reposts' sources."""
        known: dict[str, pa.Array] = {}
        faults: list[pa.StringArray] = []
        fatal: list[pa.StringArray] = []
        for name, columns in mapping.items():
            if name == "reposts" or not columns:
                continue
            texts = self._texts(rows, name, columns)
            if name == "time":
                times, wrong = self._times(rows, texts, clocks)
                known |= times
            else:
                known[name], wrong = read_column(name, texts)
            if wrong.null_count < len(wrong):
                where = name if columns == [name] else f"{name} (from {', '.join(columns)})"
                reasons = pc.binary_join_element_wise(f"{where}: ", wrong, _remedy(name), "")
                (fatal if name in _LINKS else faults).append(reasons)
        self._add_kinds(rows, table, known)
        if "text" in known:
            fatal.append(_too_long(known["text"]))
            faults.append(_no_posts(rows, mapping["text"], known))
        author = {name[7:]: known.pop(name) for name in list(known) if name.startswith("author.")}
        for severity, reasons in (("fault", faults), ("fatal", fatal)):
            if reasons:
                known[severity] = pc.coalesce(*reasons)
        return build_posts(
            len(rows),
            file=pa.array(rows.files, pa.int32()),
            line=pa.array(rows.lines, pa.int64()),
            **({"author": build_struct(AUTHOR, **author)} if author else {}),
            **known,
        )

    def _texts(self, rows: Rows, name: Field, columns: list[str]) -> pa.StringArray:
        options = []
        for option in columns:
            parts = [self._column(rows, part, name == "images") for part in option.split(" + ")]
            texts = parts[0]
            if len(parts) > 1:
                joined = pc.binary_join_element_wise(*parts, " ", null_handling="replace")
                texts = pc.utf8_trim_whitespace(joined)
            if name != "text":
                texts = without(texts, MISSING_LABELS if name == "label" else MISSING)
            elif self.recipe.missing:
                texts = without(texts, self.recipe.missing)
            options.append(texts)
        return pc.coalesce(*options) if len(options) > 1 else options[0]

    def _column(self, rows: Rows, name: str, lengths: bool) -> pa.StringArray:
        if name.startswith("="):
            return pa.repeat(name[1:], len(rows))
        if name == "@line":
            return pa.array(rows.lines).cast(pa.string())
        if place := _PLACE.fullmatch(name):
            files, inverse = np.unique(rows.files, return_inverse=True)
            return pa.array([_place(self.files[at], place) for at in files], pa.string()).take(
                inverse
            )
        values = rows.values(name, lengths)
        return restore_all(values) if self.recipe.escaped and isinstance(rows, Cells) else values

    def _times(
        self, rows: Rows, texts: pa.StringArray, clocks: Floats | None
    ) -> tuple[dict[str, pa.Array], pa.StringArray]:
        times = self._clocks(rows, texts)
        times.place(parse_zone(self.recipe.timezone))
        if clocks is not None:
            times.offset[times.unplaced] = clocks[times.unplaced]
        if len(times.unplaced):
            row = times.unplaced[0]
            raise UserError(
                f"the time {quoted(texts[row].as_py())} on line {rows.lines[row]} has no UTC "
                f"offset, so {ASK_ZONE}"
            )
        untimed = np.isnan(times.wall)
        instants, offsets = (
            pa.array(np.nan_to_num(values).astype(np.int64), mask=untimed)
            for values in (times.wall - 1000 * times.offset, times.offset)
        )
        columns = {"time": instants.cast(TIME), "utc_offset": offsets.cast(pa.int32())}
        return columns | {"date": times.dates}, times.faults

    def _clocks(self, rows: Rows, texts: pa.StringArray) -> Times:
        """Each file shows for itself whether its dates have the day or the month first."""
        starts = [0]
        if (
            rows.files[0] != rows.files[-1]
            and pc.match_substring_regex(texts, r"^\d\d?[-/.]").true_count
        ):
            starts = np.flatnonzero(np.diff(rows.files, prepend=-1)).tolist()
        parts = []
        for start, stop in pairwise([*starts, len(rows)]):
            file = rows.files[start]
            parts.append(Times.read(texts[start:stop], self.recipe.dates or self._orders.get(file)))
            self._orders[file] = parts[-1].order
        return Times.join(parts)

    def _add_kinds(self, rows: Rows, table: Table, known: dict[str, pa.Array]) -> None:
        """Where a format has a column for each kind of link, the first that is set counts."""
        for kind, columns in reversed(table.parents.items()):
            if found := [name for name in map(rows.find, columns) if name]:
                parents, _ = read_column("parent", self._texts(rows, "parent", found))
                nothing = pa.nulls(len(rows), pa.string())
                known["kind"] = pc.if_else(parents.is_valid(), kind, known.get("kind", nothing))
                known["parent"] = pc.coalesce(parents, known.get("parent", nothing))
        if table.wordless and {"kind", "text"} <= known.keys():
            copied = pc.is_in(known["kind"], pa.array(table.wordless))
            known["text"] = pc.if_else(copied, "", known["text"])


def _place(file: str, place: re.Match[str]) -> str | None:
    if place[1] == "split":
        return part_named_by(file)
    *folders, name = file.split("/")
    if place[1] == "file":
        return name.rpartition(".")[0] or name
    up = int(place[2] or 1)
    return folders[-up] if 0 < up <= len(folders) else None


def _remedy(name: Field) -> str:
    spare = name == "images" or name.startswith("author.")
    return f". Mend it, or do without the column by --map {name}=" if spare else "."


def _too_long(texts: pa.StringArray) -> pa.StringArray:
    over = pc.greater(pc.utf8_length(texts), limits.TEXT.value)
    return pc.if_else(over, limits.TEXT.refusal("text: the post"), None)


def _no_posts(rows: Rows, columns: list[str], known: Mapping[str, pa.Array]) -> pa.StringArray:
    """A text may be empty or null, but a row must be meant as a post."""
    if isinstance(rows, Objects) and known["text"].null_count:
        keys = {key for name in columns for key in (name, name.partition(".")[0])}
        absent = pc.and_([keys.isdisjoint(item) for item in rows.items], known["text"].is_null())
        return pc.if_else(absent, NO_TEXT, None)
    bare = pc.equal(known["text"], "")
    if not (isinstance(rows, Cells) and bare.true_count):
        return pa.nulls(len(rows), pa.string())
    for name in known.keys() & {"time", "date", "label"}:
        bare = pc.and_(bare, known[name].is_null())
    if "id" in known:
        bare = pc.and_(bare, pc.match_substring_regex(known["id"], _NO_ID).fill_null(True))
    return pc.if_else(bare, NO_TEXT, None)
