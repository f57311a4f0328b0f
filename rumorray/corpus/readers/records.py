"""The reader of the record format: JSON Lines, one cascade a line."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import tzinfo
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
    for name in filter(_is_json_lines, files):
        try:
            with files[name].open(encoding="utf-8-sig") as lines:
                for number, line in enumerate(lines, 1):
                    if not line.strip():
                        continue
                    try:
                        yield name, number, json.loads(line)
                    except (ValueError, RecursionError) as error:
                        reason = f"the line is not one JSON object ({_plain(error)})."
                        findings.rejections.append(Rejection(file=name, line=number, reason=reason))
        except UnicodeDecodeError:
            raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _plain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    return str(error)
