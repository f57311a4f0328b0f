"""Tables of cells, delimited or in a workbook: finding the header, and the rows under it."""

import csv
import sys
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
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

    known: frozenset[str]  # plain names
    texts: frozenset[str]
    ids: frozenset[str]
    optional: bool  # whether the mapping names columns by position

    def find(self, sample: list[list[str]]) -> tuple[int, int]:
        """The most known names in any row, and the first row with so many; -1 for no header."""
        known = [len({plain(cell[:100]) for cell in row} & self.known) for row in sample]
        most = max(known, default=0)
        return (most, known.index(most)) if most > self.optional else (0, -1)

    def head_posts(self, sample: list[list[str]]) -> bool:
        """Whether a sheet holds posts, or what joins them, and not notes or a summary."""
        known, at = self.find(sample)
        titles = set(map(plain, sample[at])) - {""} if known else set()
        return len(titles) > 1 and bool(titles & self.texts or (known > 1 and titles & self.ids))


def read_delimited(
    name: str, file: TextIO, headings: Headings, findings: Findings
) -> Iterator[Cells]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))  # the limit on text gives a better message
    delimiter = _delimiter(list(islice(file, _SAMPLED_ROWS)), headings)
    bare = delimiter == "\t" and _quotes_nothing(file)
    reader = partial(
        _reader, delimiter=delimiter, quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    )
    file.seek(0)

    def broken(line: int) -> None:
        findings.reading.rows += 1
        findings.reject(name, line, "a quotation mark is stray or never closed.")

    yield from _batches(name, _lines(file, reader, broken), headings, findings)


def read_workbook(name: str, path: Path, headings: Headings, findings: Findings) -> Iterator[Cells]:
    """Every sheet that holds a table of posts, or else the likeliest."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as zipped:
            size = sum(entry.file_size for entry in zipped.infolist())
            limits.UNPACKED.check(size, "the file, unpacked,", limits.most_unpacked(path))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                title: _as_cells(book.get_sheet_by_name(title).to_python(skip_empty_area=False))
                for title in book.sheet_names
            }
    except CalamineError as error:
        raise UserError(f"the file is not a workbook ({error}). Save it again as xlsx.") from None
    tops = {title: sheet[:_SAMPLED_ROWS] for title, sheet in sheets.items() if sheet}
    tables = [title for title in tops if headings.head_posts(tops[title])]
    tables = tables or sorted(tops, key=lambda title: -headings.find(tops[title])[0])[:1]
    findings.repairs.update(
        f"rows of the sheet {title!r} ignored"
        for title in tops.keys() - tables
        for _ in sheets[title]
    )
    for title in tables:
        place = f"{name} [{title}]" if len(tables) > 1 else name
        for cells in _batches(place, enumerate(sheets[title], 1), headings, findings):
            yield replace(cells, sheet=title if len(tables) > 1 else None)


def _quotes_nothing(file: TextIO) -> bool:
    """Many a tab-separated file has no quoting, and a post may open with a quotation mark."""
    file.seek(0)
    try:
        rows = sum(1 for _ in _reader(file, "\t", csv.QUOTE_MINIMAL))
    except csv.Error:
        return True
    file.seek(0)
    tabs = Counter(line.count("\t") if line.strip() else None for line in file)
    return rows < tabs.total() and len(tabs.keys() - {None}) == 1 and 0 not in tabs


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


def _lines(
    file: Iterator[str], reader: Callable[[Iterator[str]], Any], broken: Callable[[int], None]
) -> Lines:
    """After a stray quotation mark, reading goes on at the next line, and not where it ended."""
    line, held, returned = 1, list[str](), deque[str]()

    def fed() -> Iterator[str]:
        while text := returned.popleft() if returned else next(file, ""):
            held.append(text)
            yield text

    while True:
        try:
            for row in reader(fed()):
                yield line, row
                line += len(held)
                held.clear()
            return
        except csv.Error:
            broken(line)
            line += 1
            returned.extendleft(reversed(held[1:]))
            held.clear()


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
