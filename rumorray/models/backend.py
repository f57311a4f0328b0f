"""What a detector may ask of the machines that fit it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from traceback import format_exception
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.corpus.corpus import Shard
from rumorray.errors import UserError
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.digests import digest
from rumorray.storage.places import Place
from rumorray.storage.publishing import is_vacant

if TYPE_CHECKING:
    from rumorray.models.network import NetworkTask, Weights

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """What stopped one task among several."""

    message: str
    traceback: str

    @classmethod
    def of(cls, error: Exception) -> Self:
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        return cls(kind + str(error).strip().partition("\n")[0], "".join(format_exception(error)))


@dataclass(frozen=True)
class Pace:
    """By epoch, the validation loss that a training must have reached in order to go on."""

    losses: tuple[float, ...] = ()

    def is_missed(self, so_far: Sequence[float]) -> bool:
        return 0 < len(so_far) <= len(self.losses) and min(so_far) > self.losses[len(so_far) - 1]


def attempt(task: Callable[[], Result]) -> Result | Failure:
    try:
        return task()
    except Exception as error:
        return Failure.of(error)


class Backend(Protocol):
    """One process or a Ray cluster; a detector cannot tell which."""

    def map_shards(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], doing: str
    ) -> Iterator[Result]:
        """The function's result for each shard, in order. `doing` titles the progress bar."""

    def run_each(
        self, tasks: Sequence[Callable[[], Result]], doing: str
    ) -> Iterator[tuple[int, Result | Failure]]:
        """Run whole tasks side by side. Gives each one's position and result, as they end."""

    def train_network(self, task: "NetworkTask") -> "Weights":
        """The network's weights at its best epoch on validation."""

    def train_networks(self, tasks: Sequence["NetworkTask"]) -> list["Weights"]:
        """The same for several networks, side by side as far as there is room."""

    def announce(self, doing: str) -> None:
        """Tell the user of slow work that the detector does itself."""


@dataclass(frozen=True)
class Derivation:
    """A row-by-row transformation of shards, whose results are cached."""

    doing: str
    key: str  # of everything that the result depends on, but the shard
    columns: Sequence[str]
    transform: Callable[[pa.Table], pa.Table]

    def apply(self, shards: Sequence[Shard], backend: Backend) -> list[Shard]:
        """The same rows and labels, in transformed files.

        Whole files are transformed, so that every split of a corpus shares the work.
        """
        derived = [self._derived(shard) for shard in shards]
        entries = {old.path: new.path.parent for old, new in zip(shards, derived, strict=True)}
        missing = {shard.path: shard for shard in shards if is_vacant(entries[shard.path])}
        if missing:
            write = partial(self._write, entries)
            list(backend.map_shards(write, list(missing.values()), self.doing))
        return derived

    def _derived(self, shard: Shard) -> Shard:
        checksum = digest(shard.checksum, self.key)
        path = cache_path("shards", checksum) / "shard.parquet"
        return replace(shard, path=path, checksum=checksum)

    def _write(self, entries: dict[Place, Place], shard: Shard) -> None:
        def build(folder: Path) -> None:
            table = self.transform(shard.read_whole(self.columns))
            pq.write_table(table, folder / "shard.parquet", write_statistics=False)

        cached(entries[shard.path], build)
