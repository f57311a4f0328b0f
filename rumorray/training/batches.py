"""Batches that are the same for any number of workers, each of which takes a slice."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import torch

from rumorray.corpus.corpus import Shard
from rumorray.corpus.prefixes import cut_at_random, prefixes
from rumorray.corpus.schema import repost_counts
from rumorray.models.network import Batch, NetworkTask
from rumorray.ragged import Ints, pack

# Shards are shuffled, and then the cascades of this many at a time, which bounds memory.
_SHARDS_AT_ONCE = 32
# Rows are sorted by length within this many batches, so that a batch is another in each epoch.
_BATCHES_SORTED_TOGETHER = 16

Item = TypeVar("Item")


@dataclass(frozen=True)
class Slice:
    """One rank's part of a batch, or with accumulation one pass over a piece of that part."""

    batch: Batch
    cascades: int  # in the whole batch
    counts: bool  # False for a stand-in, on a rank for which the batch had no cascade left
    last: bool  # of the batch's passes


@dataclass(frozen=True)
class _Window:
    shards: frozenset[Shard]
    table: pa.Table
    labels: Ints
    posts: Ints
    lengths: Ints | None


class Batches:
    """Every rank walks the same batches, so all take equally many steps and no row is dropped."""

    def __init__(self, shards: Sequence[Shard], task: NetworkTask, rank: int, ranks: int) -> None:
        self.shards, self.task, self.rank, self.ranks = shards, task, rank, ranks
        self.cascades = sum(len(shard.rows) for shard in shards)
        self._window: _Window | None = None

    def on(self, device: torch.device, epoch: int) -> Iterator[Slice]:
        """A GPU's next batch is made, in pinned memory, while it works on this one."""
        if device.type == "cpu":
            return self.epoch(epoch)
        pinned = (replace(part, batch=part.batch.pinned(device)) for part in self.epoch(epoch))
        return (replace(part, batch=part.batch.to(device)) for part in one_ahead(pinned))

    def epoch(self, number: int) -> Iterator[Slice]:
        rng = np.random.default_rng([self.task.seed, number])
        shard_order = rng.permutation(len(self.shards))
        for start in range(0, len(shard_order), _SHARDS_AT_ONCE):
            window = self._load(sorted(shard_order[start : start + _SHARDS_AT_ONCE]))
            if self.task.cut_share:
                cut = rng.random(len(window.labels)) < self.task.cut_share
                kept = np.where(cut, cut_at_random(window.table, rng), window.posts - 1)
                window = replace(window, table=prefixes(window.table, kept), posts=kept + 1)
            for rows in self._batches(window, rng):
                yield from self._slices(window, rows)

    def _batches(self, window: _Window, rng: np.random.Generator) -> list[Ints]:
        settings, order = self.task.settings, rng.permutation(len(window.labels))
        if window.lengths is not None:
            pools = np.arange(len(order)) // (_BATCHES_SORTED_TOGETHER * settings.batch_size)
            order = order[np.lexsort((window.lengths[order], pools))]
        spans = pack(window.posts[order], settings.batch_posts, settings.batch_size)
        batches = [order[span] for span in spans]
        if window.lengths is not None:
            rng.shuffle(batches)
        return batches

    def _slices(self, window: _Window, rows: Ints) -> Iterator[Slice]:
        # Dealt largest first and back and forth, so that hands have about equally many posts.
        passes = self.task.settings.accumulation
        rows, hands = rows[np.argsort(-window.posts[rows], kind="stable")], passes * self.ranks
        turn = np.arange(len(rows)) % (2 * hands)
        for number in range(passes):
            mine = rows[np.minimum(turn, 2 * hands - 1 - turn) == number * self.ranks + self.rank]
            taken = mine if len(mine) else rows[-1:]
            batch = self.task.collate(window.table.take(taken), window.labels[taken])
            yield Slice(batch, len(rows), counts=len(mine) > 0, last=number == passes - 1)

    def _load(self, indexes: list[int]) -> _Window:
        shards = [self.shards[index] for index in indexes]
        if self._window is None or self._window.shards != frozenset(shards):
            table = pa.concat_tables(shard.read() for shard in shards).combine_chunks()
            posts = np.ones(len(table), np.int64)
            if "reposts" in table.column_names:
                room = self.task.settings.batch_posts - 1
                table = prefixes(table, min(room, self.task.most_reposts or room))
                posts += repost_counts(table)
            labels = np.concatenate([shard.labels for shard in shards])
            lengths = self.task.lengths(table) if self.task.lengths else None
            self._window = _Window(frozenset(shards), table, labels, posts, lengths)
        return self._window


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, items, None)
            yield item
