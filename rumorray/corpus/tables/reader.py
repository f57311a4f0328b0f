"""Reading files as tables: each is matched to a recipe, and its rows become typed posts."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.findings import Findings, printable
from rumorray.corpus.schema import with_columns
from rumorray.corpus.tables.cells import Headings
from rumorray.corpus.tables.formats import BATCH_BYTES, read_rows, suffix_of
from rumorray.corpus.tables.guess import names_of
from rumorray.corpus.tables.mapper import Mapper
from rumorray.corpus.tables.posts import Converter, part_named_by
from rumorray.corpus.tables.recipe import Recipe, Role, Table, shipped
from rumorray.corpus.tables.rows import OUTER, Objects, Rows, plain
from rumorray.errors import UserError

Batch = tuple[Role, pa.Table]


@dataclass(frozen=True)
class Input:
    """A file, and the role that the user gave it."""

    name: str
    path: Path
    role: Role | None = None


@dataclass
class _Pending:
    """Rows of one shape that wait for more, so that many small files cost as one large file."""

    converter: Converter
    tables: list[Table]
    role: Role | None
    unwrap: Callable[[Objects], Objects] | None
    rows: Rows | None = None


class TableReader:
    def __init__(
        self,
        recipe: Recipe | None,
        overrides: Mapping[str, Any],
        mapper: Mapper,
        files: list[str],
        findings: Findings,
    ) -> None:
        """Without a `recipe`, each file is tried against those that ship.

        `overrides` replace a recipe's settings. The files' names are added to `files`.
        """
        recipes = [recipe] if recipe else [one for one in shipped().values() if one.tables[0].has]
        fallback = (recipe or Recipe()).model_copy(update={"tables": [Table()]})
        self._converters = [
            Converter(one.model_copy(update=overrides), files) for one in [*recipes, fallback]
        ]
        self._layout = recipe if recipe and recipe.is_layout else None
        self._mapper, self._files, self._findings = mapper, files, findings
        tables = [table for one in recipes for table in one.tables]
        named = mapper.columns + [name for table in tables for name in _columns_of(table)]
        by_position = any(name.isdecimal() for name in named)
        own = {plain(name) for name in named if not name.isdecimal()} - {""}
        texts = names_of("text") | set(map(plain, mapper.columns))
        self._headings = Headings(
            names_of() | own, texts, names_of("id", "root", "author.id"), by_position
        )

    def read(self, inputs: list[Input]) -> Iterator[Batch]:
        posts = (file for file in inputs if file.role in (None, "posts") and not self._layout)
        parts = {part_named_by(file.name) for file in posts}
        self._mapper.splits_by_file |= "train" in parts and len(parts - {None}) > 1
        waiting: dict[object, _Pending] = {}
        weight = 0
        for file in inputs:
            covering = tuple(
                table.covers(file.name) for one in self._converters for table in one.recipe.tables
            )
            if self._layout and file.role is None and not any(covering[:-1]):
                self._findings.repairs[f"{suffix_of(file.name) or 'other'} files ignored"] += 1
                continue
            self._files.append(printable(file.name))
            for rows in self._rows(file):
                pending = self._pending(waiting, file, rows, covering)
                if pending.unwrap and isinstance(rows, Objects):
                    rows = pending.unwrap(rows)
                    pending = self._pending(waiting, file, rows, covering)
                if pending.rows is None:
                    pending.rows = rows
                else:
                    pending.rows.extend(rows)
                weight += rows.weight
                if weight >= BATCH_BYTES:
                    yield from self._flush(waiting)
                    weight = 0
        yield from self._flush(waiting)
        self._mapper.finish(self._findings.reading)

    def _rows(self, file: Input) -> Iterator[Rows]:
        encoding = self._converters[-1].recipe.encoding_of(file.name)
        with blaming(file.name):
            for rows in read_rows(file.name, file.path, encoding, self._headings, self._findings):
                if rows.sheet and not self._files[-1].endswith(f" [{rows.sheet}]"):
                    self._files.append(printable(f"{file.name} [{rows.sheet}]"))
                rows.files = [len(self._files) - 1] * len(rows)
                if len(rows):
                    yield rows

    def _pending(
        self, waiting: dict[object, _Pending], file: Input, rows: Rows, covering: object
    ) -> _Pending:
        shape = (type(rows), rows.header, file.role, covering)
        if shape not in waiting:
            waiting[shape] = self._match(file, rows)
        return waiting[shape]

    def _match(self, file: Input, rows: Rows) -> _Pending:
        """The first recipe with a table for these rows. It may have several, under other keys."""
        first = Objects.of(rows.items[:1], [1], 0) if isinstance(rows, Objects) else rows
        for converter in self._converters:
            tables: dict[str | None, Table] = {}
            likeliest = converter.recipe.tables
            if file.role:
                likeliest = sorted(likeliest, key=lambda table: table.role != file.role)
            for table in likeliest:
                aside = file.role in ("authors", "labels") and table.role not in (file.role, None)
                if table.covers(file.name) and all(map(first.find, table.has)) and not aside:
                    tables.setdefault(table.rows, table)
            if tables:
                break
        matched = list(tables.values())
        unwrap = None
        if isinstance(first, Objects) and not (matched[0].has or matched[0].rows or matched[0].map):
            unwrap = self._mapper.wrapper(first, file.role)
        return _Pending(converter, matched, file.role, unwrap)

    def _flush(self, waiting: dict[object, _Pending]) -> Iterator[Batch]:
        for pending in waiting.values():
            rows, pending.rows = pending.rows, None
            if rows is not None:
                with blaming(self._files[rows.files[0]]):
                    for table in pending.tables:
                        yield from self._convert(rows, table, pending)

    def _convert(self, rows: Rows, table: Table, pending: _Pending) -> Iterator[Batch]:
        role = table.role if table.rows else pending.role or table.role
        if isinstance(rows, Objects) and table.rows:
            outer, (rows, holders, _) = rows.items, rows.inside(table.rows)
            held = zip(rows.items, holders, strict=True)
            rows.items = [item | {OUTER: outer[at]} for item, at in held]
        if not len(rows):
            return
        converter = pending.converter
        role, mapping = self._mapper.map(rows, table, role, converter.recipe, self._files)
        self._findings.reading.rows += len(rows)
        posts = converter.convert(rows, table, mapping)
        batches = [with_columns(posts, repost=pa.repeat(role == "reposts", len(posts)))]
        for key in mapping.get("reposts", []):
            if not isinstance(rows, Objects):
                raise UserError(f"the column {key!r} holds no lists of reposts.")
            inner, holders, strays = rows.inside(key)
            self._findings.repairs["non-reposts dropped"] += strays
            if len(inner):
                clocks = np.asarray(posts["utc_offset"].cast(pa.float64()))[holders]
                inner_map = self._mapper.map_nested(inner, key)
                nested = converter.convert(inner, Table(), inner_map, clocks)
                batches.append(with_columns(nested, holder=pa.array(holders)))
        yield role, pa.concat_tables(batches)


def _columns_of(table: Table) -> list[str]:
    return [*table.has, *(name for names in table.map.values() for name in names)]


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Put a file's name before the message of any mistake that is found in it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{printable(file)}: {error}") from None
