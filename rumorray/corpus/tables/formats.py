"""A file of any supported format, as batches of rows."""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.corpus.findings import Findings
from rumorray.corpus.tables.cells import Headings, read_delimited, read_workbook
from rumorray.corpus.tables.rows import Columns, Objects, Rows
from rumorray.errors import UserError

BATCH_BYTES = 10_000_000

_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".json", *_JSON_LINES, ".parquet", *_WORKBOOKS)

_OPENS_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*[\[{]\s*$')
_SPACE = re.compile(r"\s*")

Values = Iterator[tuple[int, Any, int]]  # line, value, size


def suffix_of(name: str) -> str:
    return f".{name.rpartition('.')[2].lower()}" if "." in name.rpartition("/")[2] else ""


def read_rows(
    name: str, path: Path, encoding: str, headings: Headings, findings: Findings
) -> Iterator[Rows]:
    """Rows that cannot be parsed are rejected; a file that cannot be is a UserError."""
    suffix = suffix_of(name)
    if suffix == ".parquet":
        yield from _parquet(path)
    elif suffix in _WORKBOOKS:
        yield from read_workbook(name, path, headings, findings)
    else:
        try:
            with path.open(encoding=encoding, newline="") as file:
                yield from _text(name, file, headings, findings)
        except UnicodeError:
            raise UserError(
                f"the file is not {encoding.removesuffix('-sig').upper()} text. Name its encoding, "
                f"as in --encoding {shlex.quote(PurePosixPath(name).name + '=gb18030')}: that is "
                "for GBK and Chinese Excel, utf-16 is for Excel's Unicode text, and cp1252 for "
                "Western Excel. Without a file's name, the option is for all files."
            ) from None


def _text(name: str, file: TextIO, headings: Headings, findings: Findings) -> Iterator[Rows]:
    first = next((line.strip() for line in file if line.strip()), "")
    file.seek(0)
    suffix, opens_json = suffix_of(name), _OPENS_JSON.match(first)
    if not first:
        return
    if suffix not in (".json", *_JSON_LINES) and not (opens_json and suffix != ".csv"):
        yield from read_delimited(name, file, headings, findings)
        return
    whole_object = first.startswith("{") and first.endswith("}")
    spread = first == "{" or (opens_json and first.startswith("["))
    by_line = whole_object or (suffix in _JSON_LINES and not spread)
    values = _json_lines(name, file, findings) if by_line else _json_document(file.read())
    items, lines, weight = [], [], 0
    for line, value, size in values:
        if type(value) is dict:
            items.append(value)
            lines.append(line)
            weight += size
        else:
            findings.reading.rows += 1
            findings.reject(name, line, f"a row is a JSON object, not {type(value).__name__}.")
        if weight >= BATCH_BYTES:
            yield Objects.of(items, lines, weight)
            items, lines, weight = [], [], 0
    if items:
        yield Objects.of(items, lines, weight)


def _json_lines(name: str, file: TextIO, findings: Findings) -> Values:
    for number, line in enumerate(file, 1):
        try:
            yield number, json.loads(line), len(line)
        except (ValueError, RecursionError) as error:
            if line.strip():
                findings.reading.rows += 1
                where = getattr(error, "msg", "it is too deep or too long").removesuffix(" at")
                at = f" at character {error.pos + 1}" if hasattr(error, "pos") else ""
                findings.reject(name, number, f"the line is not one JSON object ({where}{at}).")


def _json_document(text: str) -> Values:
    """An array's items, or values that follow each other. One at a time, to know their lines."""
    decode = json.JSONDecoder().raw_decode

    def skip(at: int) -> int:
        return _SPACE.match(text, at).end()  # type: ignore[union-attr]  # it matches anywhere

    line, counted, at, in_array = 1, 0, skip(0), False
    try:
        while at < len(text):
            if text[at] == "[]"[in_array]:
                at, in_array = skip(at + 1), not in_array
                continue
            line, counted = line + text.count("\n", counted, at), at
            value, end = decode(text, at)
            yield line, value, end - at
            at = skip(end)
            if in_array and text.startswith(",", at):
                at = skip(at + 1)
        if in_array:
            raise json.JSONDecodeError("The list is cut short", text, at)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the file is not valid JSON ({error}).") from None


def _parquet(path: Path) -> Iterator[Rows]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            groups = (file.metadata.row_group(at) for at in range(file.num_row_groups))
            row_bytes = 1 + sum(group.total_byte_size for group in groups) // max(
                file.metadata.num_rows, 1
            )
            lists = any(field.max_repetition_level for field in file.schema)
            size = max(1, min(BATCH_BYTES // row_bytes // (10 if lists else 1), 100_000))
            numbers = count(1)
            for batch in file.iter_batches(size):
                lines, weight = [next(numbers) for _ in range(len(batch))], BATCH_BYTES
                if lists:
                    yield Objects.of(batch.to_pylist(), lines, weight)
                    continue
                table = pa.table(batch)
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                yield Columns(table, lines, header=tuple(table.column_names), weight=weight)
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(f"the file is not Parquet, or is damaged ({error}).") from None
