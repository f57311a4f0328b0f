"""The reader of the record format: JSON Lines, one cascade a line."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from rumorray.corpus.corpus import Rejection
from rumorray.corpus.readers.files import Files
from rumorray.corpus.record import batched, check_record
from rumorray.corpus.writer import Findings
from rumorray.errors import UserError

LAYOUT = "records (.jsonl files, one JSON object a cascade)"


def recognises(files: Files) -> bool:
    return any(map(_is_json_lines, files))


def read(files: Files, zone: tzinfo | None, findings: Findings) -> Iterator[pa.Table]:
    return batched(checked(_parse(files, findings), zone, findings))


def checked(
    found: Iterable[tuple[str, int, Any]], zone: tzinfo | None, findings: Findings
) -> Iterator[dict[str, Any]]:
    """The good ones among (file, line, record), each with an id of its own."""
    uses: Counter[str] = Counter()
    for file, line, raw in found:
        try:
            row = check_record(raw, zone, findings.repairs)
            uses[row["id"]] += 1
            if uses[row["id"]] > 1:
                if raw.get("id") not in (None, ""):
                    raise UserError(f"id: an earlier record has the id {row['id']!r}.")
                row["id"] += f"-{uses[row['id']]}"
        except UserError as error:
            findings.rejections.append(Rejection(file=file, line=line, reason=str(error)))
        else:
            yield row


def _is_json_lines(name: str) -> bool:
    return name.lower().endswith((".jsonl", ".ndjson"))


def _parse(files: Files, findings: Findings) -> Iterator[tuple[str, int, Any]]:
    for name, path in files.items():
        if not _is_json_lines(name):
            findings.repairs[f"{PurePosixPath(name).suffix or 'other'} files ignored"] += 1
            continue
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        yield name, number, json.loads(line.encode().decode())
                except (ValueError, RecursionError) as error:
                    findings.rejections.append(
                        Rejection(file=name, line=number, reason=_why(error))
                    )


def _why(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "the line is not UTF-8. Save the file as UTF-8."
    if isinstance(error, json.JSONDecodeError):
        where = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        return f"the line is not one JSON object ({where})."
    return f"the line cannot be read ({error})."
