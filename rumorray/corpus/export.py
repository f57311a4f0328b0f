"""Writing a corpus as one file, which other programs and `read` understand."""

import csv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.readers import Data, read
from rumorray.corpus.schema import AUTHOR, milliseconds, with_columns
from rumorray.corpus.tables.posts import posts_of
from rumorray.errors import UserError
from rumorray.spreadsheet import inert_all
from rumorray.storage.places import Location, place
from rumorray.storage.publishing import publish_file

_COLUMNS = [
    *("id", "root", "parent", "kind", "time", "text", "label", "topic", "event", "split", "images"),
    *(f"author.{name}" for name in AUTHOR.names),
]


def export_data(data: Data, out: Location, *, overwrite: bool = False) -> dict[str, Any]:
    """`.jsonl` gets a record a line; `.csv`, `.tsv` and `.parquet` get a post a row."""
    target = place(out)
    writers = {".jsonl": _records, ".csv": _csv, ".tsv": _tsv, ".parquet": _parquet}
    if target.suffix.lower() not in writers:
        raise UserError(f"The name of --out must end in one of {', '.join(writers)}.")
    with publish_file(target, overwrite) as staging:
        corpus = read(data)
        writers[target.suffix.lower()](corpus, staging)
    return corpus.identity() | {"file": str(target)}


def _records(corpus: Corpus, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in corpus)


def _csv(corpus: Corpus, path: Path, delimiter: str = ",") -> None:
    # Excel needs the byte-order mark to see that the file is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(_COLUMNS)
        for posts in _posts(corpus):
            cells = (inert_all(values.cast(pa.string())).to_pylist() for values in posts)
            writer.writerows(zip(*cells, strict=True))


def _tsv(corpus: Corpus, path: Path) -> None:
    _csv(corpus, path, "\t")


def _parquet(corpus: Corpus, path: Path) -> None:
    batches = _posts(corpus)
    first = next(batches)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        for posts in chain([first], batches):
            writer.write_table(posts)


def _posts(corpus: Corpus) -> Iterator[pa.Table]:
    """Each source, and then its reposts, which name it as their `root`."""
    for shard in corpus.shards:
        posts = posts_of(shard.read(), 0).combine_chunks()
        source = np.asarray(pc.coalesce(posts["holder"], pa.array(np.arange(len(posts)))))
        times = _on_clocks(posts["time"], posts["utc_offset"].take(source).fill_null(0))
        time = pc.coalesce(times, posts["date"].cast(pa.string()))
        posts = with_columns(posts, root=posts["id"].take(posts["holder"]), time=time)
        yield posts.flatten().select(_COLUMNS).take(np.argsort(source, kind="stable"))


def _on_clocks(times: pa.Array, offsets: pa.Array) -> pa.Array:
    """ISO 8601, each time on the clock that is so many seconds ahead of UTC."""
    minutes = np.asarray(offsets) // 60
    wall = pa.array(milliseconds(times) + 60_000 * minutes, from_pandas=True).cast(pa.int64())
    clocks = wall.cast(pa.timestamp("ms")).cast(pa.string())
    clocks = pc.replace_substring(pc.replace_substring(clocks, " ", "T"), ".000", "")
    distinct, which = np.unique(minutes, return_inverse=True)
    names = [f"{'-' if one < 0 else '+'}{abs(one) // 60:02}:{abs(one) % 60:02}" for one in distinct]
    return pc.binary_join_element_wise(clocks, pa.array(names).take(which), "")
