"""Filling the smaller classes of a training split up with CEDA's copies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.corpus.corpus import Shard, checksum_of
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend
from rumorray.models.lexicon import WordSettings, count_words, fit_lexicon
from rumorray.ragged import Ints, offsets_of, owners_of
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.digests import digest
from rumorray.storage.places import Place
from rumorray.text.augment import Augmenter, AugmentSettings
from rumorray.text.synonyms import mine


@dataclass(frozen=True)
class Balanced:
    augmenter: Augmenter
    copies: list[Shard]  # `source`, its `operation`, and the `original` that it was made from


def balance(
    segmented: Sequence[Shard],
    settings: AugmentSettings,
    words: WordSettings,
    seed: int,
    backend: Backend,
) -> Balanced:
    """Copies that bring each class up to the largest, as far as `max_copies` allows."""
    labels = np.concatenate([shard.labels for shard in segmented])
    wanted = _copies_of_each(labels, settings.max_copies if settings.operations else 0, seed)
    bounds = offsets_of(np.array([len(shard.rows) for shard in segmented]))[1:-1]
    by_shard = list(zip(segmented, np.split(wanted, bounds), strict=True))

    thesaurus, table = settings.read_files()
    if settings.uses_table and not table:
        telling = [_taking(shard, (shard.labels > 0) | (copies > 0)) for shard, copies in by_shard]
        lexicon = fit_lexicon(segmented, words, seed, backend)
        counts = count_words(telling, backend)
        table = mine(counts, lexicon.vocabulary, lexicon.vectors, settings.table_words)
    augmenter = Augmenter(settings, thesaurus, table)

    # A shard may name a row several times, so each names the originals of its copies.
    originals = [_taking(shard, owners_of(copies)) for shard, copies in by_shard if copies.any()]
    if not originals:
        return Balanced(augmenter, [])
    key = digest(settings.model_dump_json(), repr((thesaurus, table)), str(seed))
    places = {shard.path: place for place, shard in enumerate(originals)}
    copy = partial(_copy, augmenter, key, seed, places)
    return Balanced(augmenter, list(backend.map_shards(copy, originals, "Augmenting")))


def _copies_of_each(labels: Ints, most: int, seed: int) -> Ints:
    rng, sizes = np.random.default_rng(seed), np.bincount(labels)
    copies = np.zeros(len(labels), np.int64)
    for label in np.flatnonzero(sizes):
        rows = rng.permutation(np.flatnonzero(labels == label))
        lacking = min(sizes.max() - len(rows), most * len(rows))
        copies[rows] = lacking // len(rows) + (np.arange(len(rows)) < lacking % len(rows))
    return copies


def _taking(shard: Shard, chosen: np.ndarray) -> Shard:
    return replace(shard, rows=shard.rows[chosen], labels=shard.labels[chosen])


def _copy(
    augmenter: Augmenter, key: str, seed: int, places: dict[Place, int], originals: Shard
) -> Shard:
    def write(folder: Path) -> None:
        posts = column(originals.read_whole().take(originals.rows), "source")
        rng = np.random.default_rng([seed, places[originals.path]])
        operations = np.resize(augmenter.settings.possible, len(posts)).tolist()
        copies = [
            " ".join(augmenter.apply(operation, post.split(), rng))
            for operation, post in zip(operations, posts.to_pylist(), strict=True)
        ]
        table = pa.table({"source": copies, "operation": operations, "original": posts})
        pq.write_table(table, folder / "shard.parquet")

    checksum = digest(checksum_of([originals]), key, str(places[originals.path]))
    path = cached(cache_path("shards", checksum), write) / "shard.parquet"
    return Shard(path, checksum, np.arange(len(originals.rows)), originals.labels)
