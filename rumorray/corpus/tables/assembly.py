"""Posts in any order become cascades. Only their ids stay in memory; the rest waits on disk."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.findings import Findings
from rumorray.corpus.record import invent_id
from rumorray.corpus.schema import column, milliseconds, with_columns
from rumorray.corpus.tables.links import KEYS, NONE, Links, link
from rumorray.corpus.tables.nesting import Nester
from rumorray.corpus.tables.posts import POST, posts_of
from rumorray.errors import UserError
from rumorray.ragged import Ints, offsets_of, pack

BUCKET_POSTS = 300_000

_SPILLING = pa.ipc.IpcWriteOptions(compression="lz4")


class Assembly:
    def __init__(self, scratch: Path, findings: Findings) -> None:
        self.files: list[str] = []
        self._scratch, self._nester = scratch, Nester(self.files, findings)
        self._spill = pa.ipc.new_stream(str(scratch / "posts"), pa.schema(POST), options=_SPILLING)
        self._keys: list[pa.Table] = []
        self._count = 0
        self._rooted = False

    def add(self, posts: pa.Table) -> None:
        unnamed = pc.and_(posts["id"].is_null(), posts["holder"].is_null())
        for links in (posts["root"].is_valid(), posts["parent"].is_valid(), posts["repost"]):
            unnamed = pc.and_not(unnamed, links)
        ids, unnamed = column(posts, "id"), unnamed.combine_chunks()
        if unnamed.true_count:
            ids = pc.replace_with_mask(ids, unnamed, _invented_ids(posts.filter(unnamed)))
        posts = with_columns(posts, id=ids, holder=pc.add(posts["holder"], self._count))
        self._spill.write_table(posts.combine_chunks())
        wide = {name: posts[name].cast(pa.large_string()) for name in KEYS[:3]}
        self._keys.append(
            with_columns(posts.select(KEYS), **wide).append_column("invented", [unnamed])
        )
        self._count += len(posts)
        self._rooted |= posts["root"].null_count < len(posts)

    def add_cascades(self, cascades: pa.Table, name: str) -> None:
        if self.files[-1:] != [name]:
            self.files.append(name)
        self.add(posts_of(cascades, len(self.files) - 1))

    def cascades(self) -> Iterator[pa.Table]:
        """In the order of their sources. A post that finds no source is rejected."""
        self._spill.close()
        if not self._count:
            return
        files = np.concatenate([np.asarray(keys["file"]) for keys in self._keys])
        links = link(self._take_keys(), self.files)
        firsts = np.flatnonzero(links.source == np.arange(self._count))
        if not len(firsts) and self._rooted:
            raise UserError(
                "Every row answers a post that is not in the data. Add the sources with --posts; "
                "or, if the rows are sources, name their own id with --map id=COLUMN --map root="
            )
        firsts = firsts[np.argsort(files[firsts], kind="stable")]
        number = np.full(self._count + 1, NONE)  # of a first row's cascade; index NONE has none
        number[firsts] = np.arange(len(firsts))
        cascade = number[links.source]
        sizes = np.bincount(cascade[cascade != NONE], minlength=len(firsts))
        starts = np.array([bucket.start for bucket in pack(sizes, BUCKET_POSTS, BUCKET_POSTS)])
        for path in self._deal(links, cascade, starts):
            with pa.ipc.open_stream(pa.OSFile(str(path))) as bucket:
                posts = bucket.read_all()
            path.unlink()
            yield self._nester.nest(posts.take(np.argsort(posts["cascade"], kind="stable")))
        self._nester.finish()

    def _take_keys(self) -> pa.Table:
        keys, self._keys = pa.concat_tables(self._keys), []
        return keys

    def _deal(self, links: Links, cascade: Ints, starts: Ints) -> list[Path]:
        """Share the posts out among files, each of which holds whole cascades and fits memory."""
        paths = [self._scratch / f"bucket-{at}" for at in range(len(starts))]
        writers: dict[int, pa.ipc.RecordBatchStreamWriter] = {}
        with pa.OSFile(str(self._scratch / "posts")) as spilt, ExitStack() as stack:
            done = 0
            for batch in pa.ipc.open_stream(spilt):
                here = slice(done, done + len(batch))
                done, is_source = here.stop, links.is_source[here]
                own = pc.if_else(is_source, links.ids[here].cast(pa.string()), batch["id"])
                posts = with_columns(pa.table(batch), id=own)
                posts = posts.append_column("row", [np.arange(here.start, here.stop)])
                posts = posts.append_column("cascade", [cascade[here]])
                posts = posts.append_column("is_source", [is_source])
                self._nester.turn_away(posts.filter(cascade[here] == NONE))
                bucket = np.searchsorted(starts, cascade[here], side="right") - 1
                order = np.argsort(bucket, kind="stable")
                posts, bounds = posts.take(order), offsets_of(np.bincount(bucket + 1))[1:]
                for at in np.flatnonzero(np.diff(bounds)).tolist():
                    if at not in writers:
                        stream = pa.ipc.new_stream(str(paths[at]), posts.schema, options=_SPILLING)
                        writers[at] = stack.enter_context(stream)
                    writers[at].write_table(posts[bounds[at] : bounds[at + 1]])
        return paths


def _invented_ids(posts: pa.Table) -> pa.StringArray:
    seconds = pa.array(milliseconds(column(posts, "time")) / 1000, from_pandas=True).to_pylist()
    return pa.array(list(map(invent_id, posts["text"].to_pylist(), seconds)), pa.string())
