"""Writing cascades as a corpus, one shard at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rumorray.corpus.arrange import arrange
from rumorray.corpus.corpus import MANIFEST, Manifest, ShardEntry, shard_name
from rumorray.corpus.findings import Findings
from rumorray.corpus.schema import CASCADE, repost_counts
from rumorray.ragged import pack, sizes_of
from rumorray.storage.digests import digest

SHARD_POSTS = 100_000
SHARD_CASCADES = 10_000


def write_corpus(
    batches: Iterable[pa.Table], folder: Path, findings: Findings, synthetic: bool = False
) -> None:
    """Arrange the cascades and store them in an empty folder."""
    stored: list[Future[ShardEntry]] = []
    repairs: Counter[str] = Counter()
    # Arrow lets go of the interpreter, so one shard is stored while the next is being parsed.
    with ThreadPoolExecutor(1) as storer:
        for number, cascades in enumerate(_shards(batches)):
            if stored:
                stored[-1].result()
            stored.append(storer.submit(_store, cascades, folder / shard_name(number), repairs))
    entries = [entry.result() for entry in stored]
    findings.repairs.update(repairs)
    manifest = Manifest(synthetic=synthetic, shards=entries, reading=findings.close(folder))
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")


def _store(cascades: pa.Table, path: Path, repairs: Counter[str]) -> ShardEntry:
    cascades = arrange(cascades, repairs)
    pq.write_table(cascades, path, compression="zstd", write_statistics=False)
    checksum = digest(*_content("", cascades.to_struct_array().combine_chunks()))
    return ShardEntry(file=path.name, cascades=len(cascades), checksum=checksum)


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


def _content(name: str, array: pa.Array) -> Iterator[str | bytes]:
    """A field's values, free of whatever Arrow leaves under nulls and between buffers.

    A field that is null throughout gives nothing, so adding one to the schema changes no checksum.
    """
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _content(f"{name}.{field.name}", child)
    elif array.null_count < len(array):
        yield from (name, np.packbits(array.is_valid().to_numpy(False)).tobytes())
        array = array.drop_null()
        if pa.types.is_list(array.type):
            yield sizes_of(array).tobytes()
            yield from _content(name, array.flatten())
        elif pa.types.is_string(array.type):
            yield pc.binary_length(array).to_numpy().tobytes()
            whole = pa.ListArray.from_arrays([0, len(array)], array.view(pa.binary()))
            yield pc.binary_join(whole, b"")[0].as_py()
        else:
            yield array.to_numpy(False).astype(np.int64).tobytes()
