"""Tables of cells, delimited or in a workbook: finding the header, and the rows under it."""

import csv
import sys
import zipfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from rumorray import limits
from rumorray.corpus.findings import Findings
from rumorray.corpus.tables.rows import Cells, as_text, plain
from rumorray.corpus.values import quoted
from rumorray.errors import UserError

Lines = Iterator[tuple[int, list[str]]]  # each row with the line on which it starts

_DELIMITERS = "\t,;|"
_SAMPLED_ROWS = 50
_BATCH_ROWS, _ROW_BYTES = 40_000, 250


@dataclass(frozen=True)
class Headings:
    """How a header is known."""

    known: Collection[str]  # plain names
    optional: bool  # whether the mapping names columns by position

    def find(self, sample: list[list[str]]) -> tuple[int, int]:
        """The most known names in any row, and the first row with so many; -1 for no header."""
        known = [len({plain(cell[:100]) for cell in row} & {*self.known}) for row in sample]
        most = max(known, default=0)
        return (most, known.index(most)) if most > self.optional else (0, -1)


def read_delimited(
    name: str, file: TextIO, headings: Headings, findings: Findings
) -> Iterator[Cells]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))  # the limit on text gives a better message
    delimiter = _delimiter(list(islice(file, _SAMPLED_ROWS)), headings)
    quoting: Any = csv.QUOTE_MINIMAL
    if delimiter == "\t":  # such a file often quotes nothing, and a post may open with a quote
        file.seek(0)
        try:
            deque(_reader(file, delimiter, quoting), maxlen=0)
        except csv.Error:
            quoting = csv.QUOTE_NONE
    file.seek(0)

    def broken(first: int, last: int) -> None:
        findings.reading.rows += 1
        through = f" It runs to line {last}." if last > first else ""
        findings.reject(name, first, f"a quotation mark is stray or never closed.{through}")

    yield from _batches(name, _lines(_reader(file, delimiter, quoting), broken), headings, findings)


def read_workbook(name: str, path: Path, headings: Headings, findings: Findings) -> Iterator[Cells]:
    """Every sheet that has a header, or else the first."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as zipped:
            size = sum(entry.file_size for entry in zipped.infolist())
            limits.UNPACKED.check(size, "the file, unpacked,", limits.most_unpacked(path))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                _as_cells(book.get_sheet_by_name(title).to_python(skip_empty_area=False))
                for title in book.sheet_names
            ]
    except CalamineError as error:
        raise UserError(f"the file is not a workbook ({error}). Save it again as xlsx.") from None
    scores = [headings.find(sheet[:_SAMPLED_ROWS])[0] for sheet in sheets]
    least = min(2, max(scores))  # a sheet of notes may hold one known word
    tables = [sheet for sheet, score in zip(sheets, scores, strict=True) if score >= least]
    tables = tables if least else tables[:1]
    findings.repairs["sheets without a table ignored"] += sum(map(bool, sheets)) - len(tables)
    for sheet in tables:
        yield from _batches(name, enumerate(sheet, 1), headings, findings)


def _reader(lines: Iterable[str], delimiter: str, quoting: Any, strict: bool = True) -> Any:
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict
    )


def _delimiter(sample: list[str], headings: Headings) -> str:
    """The one that shows the best header, and then the most even rows of several cells."""

    def merit(delimiter: str) -> tuple[int, float, bool]:
        rows = list(filter(any, _reader(sample, delimiter, csv.QUOTE_MINIMAL, strict=False)))
        known, header = headings.find(rows)
        widths = [len(row) for row in rows[max(header, 0) :]] or [0]
        even = widths.count(widths[0]) / len(widths)
        return known, even if known or widths[0] > 1 else 0.9, widths[0] > 1

    return max(_DELIMITERS, key=merit)


def _lines(reader: Any, broken: Callable[[int, int], None]) -> Lines:
    line = 1
    while True:
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
            return
        except csv.Error:
            broken(line, reader.line_num)
            line = reader.line_num + 1


def _batches(name: str, lines: Lines, headings: Headings, findings: Findings) -> Iterator[Cells]:
    sample = list(islice((pair for pair in lines if "".join(pair[1]).strip()), _SAMPLED_ROWS))
    if not sample:
        return
    _, at = headings.find([row for _, row in sample])
    if at < 0 and not headings.optional:
        raise UserError(
            f"no row names a known column; the first has {_listed(sample[0][1])}. Name the "
            "posts' column with --map text=COLUMN, or by its number if there is no header."
        )
    findings.repairs["rows above the header ignored"] += max(at, 0)
    titles = [title.strip() for title in sample[at][1]] if at >= 0 else [""] * len(sample[0][1])
    header = tuple(title or str(position) for position, title in enumerate(titles, 1))
    width = len(header)
    named = max((count for count, title in enumerate(titles, 1) if title), default=width)
    heading = sample[at][1][named - 1] if at >= 0 else None

    rest = chain(sample[at + 1 :], lines)
    while batch := list(islice(rest, _BATCH_ROWS)):
        rows, numbers = [], []
        for line, row in batch:
            if len(row) != width:
                if "".join(row).strip() and (len(row) < named or "".join(row[width:]).strip()):
                    findings.reading.rows += 1
                    reason = f"the row has {len(row)} cells, and the table has {named} columns."
                    findings.reject(name, line, reason)
                    continue
                row = (row + [""] * width)[:width]
            if row[named - 1] == heading and list(map(plain, row)) == list(map(plain, titles)):
                findings.repairs["repeated headers ignored"] += 1
            elif any(row):
                rows.append(row)
                numbers.append(line)
        yield Cells(rows, numbers, header=header, weight=len(rows) * _ROW_BYTES)


def _as_cells(sheet: list[list[Any]]) -> list[list[str]]:
    return [list(row) for row in zip(*map(_as_column, zip(*sheet, strict=True)), strict=True)]


def _as_column(values: tuple[Any, ...]) -> list[str]:
    # A workbook stores midnight as a bare date, and Excel pads a number to 15 digits with zeros.
    timed = any(type(value) is datetime for value in values)
    long = [value for value in values if type(value) in (int, float) and value >= 1e15]
    rounded = all(value % 10 == 0 for value in long)

    def cell(value: Any) -> str:
        if type(value) is date and timed:
            return f"{value} 00:00"
        if type(value) in (int, float) and value >= (1e15 if rounded else 2**53):
            return f"{value:e}"
        return (as_text(value) or "").strip()

    return list(map(cell, values))


def _listed(cells: list[str]) -> str:
    return ", ".join(quoted(cell, 25) for cell in cells[:12])
