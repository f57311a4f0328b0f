"""A corpus: cascades in Parquet shards, and any selection of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from rumorray.corpus.findings import REJECTS, Reading, printable
from rumorray.corpus.record import to_records
from rumorray.corpus.schema import repost_counts
from rumorray.errors import UserError
from rumorray.ragged import Bools, Ints, occurrences, offsets_of
from rumorray.storage.digests import digest
from rumorray.storage.formats import read_manifest, read_table
from rumorray.storage.places import Place

FORMAT_VERSION = 1
MANIFEST = "corpus.json"

_GROUPINGS = ("topic", "event", "split")


def shard_name(number: int) -> str:
    return f"shard-{number:05}.parquet"


class ShardEntry(BaseModel):
    file: str
    cascades: int
    checksum: str


class Manifest(BaseModel):
    """What corpus.json says of the whole corpus."""

    format_version: int = FORMAT_VERSION
    synthetic: bool
    shards: list[ShardEntry]
    reading: Reading


@dataclass(frozen=True, eq=False)
class Shard:
    """Chosen rows of one Parquet file: the unit of parallel work, small enough to send anywhere."""

    path: Place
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


def checksum_of(shards: Iterable[Shard]) -> str:
    return digest(*(digest(shard.checksum, shard.rows.tobytes()) for shard in shards))


@dataclass(frozen=True, eq=False)
class Corpus:
    """Cascades on disk. Iterating gives them as records."""

    name: str
    folder: Place
    manifest: Manifest
    shards: tuple[Shard, ...]

    @classmethod
    def open(cls, folder: Place, name: str | None = None) -> Self:
        folder = folder.resolve()
        return cls._of(lambda file: folder / file, printable(name or folder.name))

    @classmethod
    def among(cls, files: Mapping[str, Path]) -> Self | None:
        """The corpus that these files of a folder or an archive make up, if they do."""
        folders = {name.removesuffix(MANIFEST) for name in files if name.endswith(MANIFEST)}
        folders = {folder for folder in folders if f"{folder}{shard_name(0)}" in files}
        if len(folders) > 1:
            raise UserError(f"There are several corpora: {', '.join(sorted(folders))}. Name one.")
        if not folders:
            return None
        [folder] = folders
        return cls._of(lambda name: files.get(folder + name, Path(folder, name)), folder)

    @classmethod
    def _of(cls, locate: Callable[[str], Place], name: str) -> Self:
        manifest = read_manifest(locate(MANIFEST), Manifest, FORMAT_VERSION)
        shards = tuple(
            Shard(
                locate(entry.file),
                entry.checksum,
                rows=np.arange(entry.cascades),
                labels=np.full(entry.cascades, -1),
            )
            for entry in manifest.shards
        )
        return cls(name, locate(MANIFEST).parent, manifest, shards)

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
        return checksum_of(self.shards)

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

    def sample(self, most: int, seed: int, costs: Ints | int = 1, each_class: int = 0) -> Self:
        """Random cascades whose costs add up to `most`, and at least `each_class` of each class.

        The classes take turns, so the rare ones are thinned last.
        """
        order = np.random.default_rng(seed).permutation(len(self))
        turns = occurrences(self.labels[order])
        order, turns = (values[np.argsort(turns, kind="stable")] for values in (order, turns))
        kept = np.zeros(len(self), bool)
        spent = np.cumsum(np.broadcast_to(costs, len(self))[order])
        kept[order] = (spent <= most) | (turns < each_class)
        return self.select(kept)

    def rows_of(self, part: "Corpus") -> Ints:
        """Where the cascades of a selection from this corpus stand in it."""
        starts = offsets_of(np.array([len(shard.rows) for shard in self.shards]))
        own = {
            shard.path: (start, shard) for start, shard in zip(starts, self.shards, strict=False)
        }
        return np.concatenate(
            [
                start + np.searchsorted(shard.rows, chosen.rows)
                for chosen in part.shards
                for start, shard in [own[chosen.path]]
            ]
        )

    def with_labels(self, labels: Ints) -> Self:
        shards = tuple(replace(shard, labels=part) for shard, part in self._by_shard(labels))
        return replace(self, shards=shards)

    def identity(self) -> dict[str, Any]:
        """What a result must say of the corpus that it was measured on."""
        reading = self.manifest.reading
        return {
            "name": self.name,
            "checksum": self.checksum,
            "synthetic": self.manifest.synthetic,
            "cascades": len(self),
            "rejected": reading.rejected,
            "repairs": reading.repairs,
            "joins": {role: join.model_dump() for role, join in reading.joins.items()},
            "unused_columns": reading.unused_columns,
        }

    def identity_with(self, labelled: "Corpus") -> dict[str, Any]:
        """The same, for a result that was measured on its labelled cascades."""
        return self.identity() | {"unlabelled": len(self) - len(labelled)}

    def info(self) -> dict[str, Any]:
        """Counts of what was read, repaired and rejected."""
        reading = self.manifest.reading
        labels = self.counts("label")
        return self.identity() | {
            "reposts": int(self.repost_counts().sum()),
            "labels": dict(labels.most_common()),
            "unlabelled": len(self) - labels.total(),
            **{f"{name}s": dict(self.counts(name).most_common()) for name in _GROUPINGS},
            "rows": reading.rows,
            "kept": reading.rows - reading.rejected,
            "rejections": [rejection.model_dump() for rejection in reading.first_rejections],
            "rejects_file": str(self.folder / REJECTS) if reading.rejected else None,
            "recipe": reading.recipe,
        }

    def counts(self, name: str) -> Counter[str]:
        """How many cascades have each value of a column."""
        return Counter(self.read([name])[name].drop_null().to_pylist())

    def repost_counts(self) -> Ints:
        """How many reposts each cascade has, found from their smallest field."""
        counts = [repost_counts(shard.read(["reposts.kind"])) for shard in self.shards]
        return np.concatenate([np.zeros(0, np.int64), *counts])

    def _by_shard(self, values: np.ndarray) -> Iterator[tuple[Shard, np.ndarray]]:
        bounds = offsets_of(np.array([len(shard.rows) for shard in self.shards]))
        return zip(self.shards, np.split(values, bounds[1:-1]), strict=True)
