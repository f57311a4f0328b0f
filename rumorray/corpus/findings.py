"""The account of a reading: how many rows there were, and what was mended or turned away."""

import csv
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rumorray.spreadsheet import inert

REJECTS = "rejected.csv"

_LISTED = 100


class Rejection(BaseModel):
    """A row that could not be read."""

    file: str
    line: int | None = None
    reason: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.reason}"


class Join(BaseModel):
    """How many rows of reposts, authors or labels found their post."""

    matched: int = 0
    unmatched: int = 0


class Reading(BaseModel):
    """What a corpus keeps of the account."""

    rows: int = 0
    rejected: int = 0
    first_rejections: list[Rejection] = []
    repairs: dict[str, int] = {}
    joins: dict[str, Join] = {}
    unused_columns: list[str] = []
    recipe: dict[str, Any] | None = None  # the mapping that tables were read by


class Findings:
    """The account while it is open. Rejections go to disk, since any number of rows may fail."""

    def __init__(self) -> None:
        self.reading = Reading()
        self.repairs: Counter[str] = Counter()
        self._rejects = tempfile.SpooledTemporaryFile(  # noqa: SIM115 (`close` closes it)
            1 << 20, "w+", encoding="utf-8", newline=""
        )
        self._writer = csv.writer(self._rejects)
        self._writer.writerow(Rejection.model_fields)

    def reject(self, file: str, line: int | None, reason: str) -> None:
        file = printable(file)
        self._writer.writerow([inert(file), line, inert(reason)])
        self.reading.rejected += 1
        if self.reading.rejected <= _LISTED:
            self.reading.first_rejections.append(Rejection(file=file, line=line, reason=reason))

    def close(self, folder: Path) -> Reading:
        """Write out the rejections, if there are any."""
        with self._rejects:
            if self.reading.rejected:
                self._rejects.seek(0)
                with (folder / REJECTS).open("w", encoding="utf-8-sig", newline="") as file:
                    shutil.copyfileobj(self._rejects, file)
        self.reading.first_rejections.sort(key=lambda one: (one.file, one.line or 0))
        self.reading.repairs = dict((+self.repairs).most_common())
        return self.reading


def printable(name: str) -> str:
    """A file's name, with a mark for each byte that is not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
