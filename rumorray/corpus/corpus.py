"""A corpus: cascades in Parquet shards, and any selection of them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, BeforeValidator

from rumorray.corpus.record import to_records
from rumorray.corpus.schema import repost_counts
from rumorray.ragged import Bools, Ints, offsets_of
from rumorray.storage import digest, read_manifest, read_table

FORMAT_VERSION = 1
MANIFEST = "corpus.json"


def _printable(name: str) -> str:
    """A file's name, with a mark for each byte that is not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


class Rejection(BaseModel):
    """A record that could not be read."""

    file: Annotated[str, BeforeValidator(_printable)]
    line: int | None = None
    reason: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.reason}"


class ShardEntry(BaseModel):
    file: str
    cascades: int
    checksum: str


class Manifest(BaseModel):
    """What corpus.json says of the whole corpus."""

    format_version: int = FORMAT_VERSION
    synthetic: bool
    shards: list[ShardEntry]
    repairs: dict[str, int]
    rejections: list[Rejection]


@dataclass(frozen=True, eq=False)
class Shard:
    """Chosen rows of one Parquet file: the unit of parallel work, small enough to send anywhere."""

    path: Path
    checksum: str  # of the whole file's content
    rows: Ints
    labels: Ints  # the class of each chosen row; -1 where it has none

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        table = self.read_whole(columns)
        return table if len(self.rows) == len(table) else table.take(self.rows)

    def read_whole(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Every row of the file. `reposts.text` reads that field of the reposts alone."""
        paths = columns and [name.replace("reposts.", "reposts.list.element.") for name in columns]
        return read_table(self.path, paths)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Cascades on disk. Iterating gives them as records."""

    name: str
    manifest: Manifest
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Path, name: str | None = None) -> Self:
        manifest = read_manifest(folder / MANIFEST, Manifest, FORMAT_VERSION)
        shards = tuple(
            Shard(
                folder.resolve() / entry.file,
                entry.checksum,
                rows=np.arange(entry.cascades),
                labels=np.full(entry.cascades, -1),
            )
            for entry in manifest.shards
        )
        return cls(_printable(name or folder.resolve().name), manifest, shards)

    def __len__(self) -> int:
        return sum(len(shard.rows) for shard in self.shards)

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}, {len(self):,} cascades)"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for shard in self.shards:
            yield from to_records(shard.read())

    @property
    def labels(self) -> Ints:
        """Each cascade's class, as given to `with_labels`."""
        return np.concatenate([shard.labels for shard in self.shards])

    @property
    def checksum(self) -> str:
        """A hash of the chosen cascades' content: equal for a folder and for its archive."""
        return digest(*(digest(shard.checksum, shard.rows.tobytes()) for shard in self.shards))

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Columns of every chosen cascade at once. Reposts are better read shard by shard."""
        return pa.concat_tables(shard.read(columns) for shard in self.shards)

    def select(self, chosen: Bools) -> Self:
        """The cascades that a mask marks."""
        shards = tuple(
            replace(shard, rows=shard.rows[mask], labels=shard.labels[mask])
            for shard, mask in self._by_shard(chosen)
            if mask.any()
        )
        return replace(self, shards=shards)

    def with_labels(self, labels: Ints) -> Self:
        shards = tuple(replace(shard, labels=part) for shard, part in self._by_shard(labels))
        return replace(self, shards=shards)

    def identity(self) -> dict[str, Any]:
        """What a result must say of the corpus that it was measured on."""
        return {
            "name": self.name,
            "checksum": self.checksum,
            "synthetic": self.manifest.synthetic,
            "cascades": len(self),
            "rejected": len(self.manifest.rejections),
            "repairs": self.manifest.repairs,
        }

    def info(self) -> dict[str, Any]:
        """Counts of what was read, repaired and rejected."""
        labels = Counter(self.read(["label"])["label"].to_pylist())
        unlabelled = labels.pop(None, 0)
        sizes = [repost_counts(shard.read(["reposts.kind"])).sum() for shard in self.shards]
        return self.identity() | {
            "reposts": int(sum(sizes)),
            "labels": dict(labels.most_common()),
            "unlabelled": unlabelled,
            "rejections": [rejection.model_dump() for rejection in self.manifest.rejections],
        }

    def _by_shard(self, values: np.ndarray) -> Iterator[tuple[Shard, np.ndarray]]:
        bounds = offsets_of(np.array([len(shard.rows) for shard in self.shards]))
        return zip(self.shards, np.split(values, bounds[1:-1]), strict=True)
