"""Writing cascades as a corpus, one shard at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rumorray.corpus.arrange import arrange
from rumorray.corpus.corpus import MANIFEST, Manifest, Rejection, ShardEntry
from rumorray.corpus.schema import CASCADE, repost_counts
from rumorray.ragged import pack, sizes_of
from rumorray.storage import digest

SHARD_POSTS = 100_000
SHARD_CASCADES = 10_000


@dataclass
class Findings:
    """What a reader had to mend or turn away."""

    repairs: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)


def write_corpus(
    batches: Iterable[pa.Table], folder: Path, findings: Findings, synthetic: bool = False
) -> None:
    """Arrange the cascades and store them in an empty folder."""
    entries = []
    for number, cascades in enumerate(_shards(batches)):
        cascades = arrange(cascades, findings.repairs)
        name = f"shard-{number:05}.parquet"
        pq.write_table(cascades, folder / name, compression="zstd", write_statistics=False)
        checksum = digest(*(part for array in cascades for part in _bytes(array.combine_chunks())))
        entries.append(ShardEntry(file=name, cascades=len(cascades), checksum=checksum))
    manifest = Manifest(
        synthetic=synthetic,
        shards=entries,
        repairs=dict(findings.repairs.most_common()),
        rejections=findings.rejections,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")


def _shards(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroup batches, so that shards depend on the cascades alone and not on how they came."""
    pending, sizes = CASCADE.empty_table(), np.zeros(0, np.int64)
    for batch in batches:
        pending = pa.concat_tables([pending, batch])
        sizes = np.append(sizes, repost_counts(batch) + 1)
        for full in list(pack(sizes, SHARD_POSTS, SHARD_CASCADES))[:-1]:
            count = full.stop - full.start
            yield pending[:count].combine_chunks()
            pending, sizes = pending[count:], sizes[count:]
    if len(pending):
        yield pending.combine_chunks()


def _bytes(array: pa.Array) -> Iterator[bytes]:
    """An array's values, free of whatever Arrow leaves under nulls and between buffers."""
    yield np.packbits(array.is_valid().to_numpy(False)).tobytes()
    array = array.drop_null()
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _bytes(child)
    elif pa.types.is_list(array.type):
        yield sizes_of(array).tobytes()
        yield from _bytes(array.flatten())
    elif pa.types.is_string(array.type):
        yield pc.binary_length(array).to_numpy().tobytes()
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(array)], array), "")[0].as_py()
    else:
        yield array.cast(pa.int64()).to_numpy().tobytes()
