"""Posts in any order become cascades. Only their ids stay in memory; the rest waits on disk."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray import limits
from rumorray.corpus.findings import Findings, Join
from rumorray.corpus.record import invent_id
from rumorray.corpus.schema import CASCADE, REPOST, build_struct, column, milliseconds, with_columns
from rumorray.corpus.tables.copies import merge_sources, repeated_reposts, with_own_ids
from rumorray.corpus.tables.links import KEYS, NONE, Links, link
from rumorray.corpus.tables.posts import NO_TEXT, POST, SOURCE_FIELDS, posts_of
from rumorray.errors import UserError
from rumorray.ragged import Bools, Ints, nest, offsets_of, pack

BUCKET_POSTS = 300_000

_SPILLING = pa.ipc.IpcWriteOptions(compression="lz4")


class Assembly:
    def __init__(self, scratch: Path, findings: Findings) -> None:
        self.files: list[str] = []
        self._scratch, self._findings = scratch, findings
        self._spill = pa.ipc.new_stream(str(scratch / "posts"), pa.schema(POST), options=_SPILLING)
        self._keys: list[pa.Table] = []
        self._count = 0
        self._rooted = False
        self._repost_times: Counter[str | None] = Counter()  # None, or why one is unreadable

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
            yield self._nest(posts.take(np.argsort(posts["cascade"], kind="stable")))
        if self._repost_times.total() > 1 and not self._repost_times[None]:
            raise UserError(f"No repost's time can be read. {next(iter(self._repost_times))}")

    def _take_keys(self) -> pa.Table:
        keys, self._keys = pa.concat_tables(self._keys), []
        return keys

    def _deal(self, links: Links, cascade: Ints, starts: Ints) -> list[Path]:
        """Share the posts out among files, each of which holds whole cascades and fits memory."""
        paths = [self._scratch / f"bucket-{at}" for at in range(len(starts))]
        writers: dict[int, pa.ipc.RecordBatchStreamWriter] = {}
        with ExitStack() as stack:
            done = 0
            for batch in stack.enter_context(
                pa.ipc.open_stream(pa.OSFile(str(self._scratch / "posts")))
            ):
                here = slice(done, done + len(batch))
                done, is_source = here.stop, links.is_source[here]
                own = pc.if_else(is_source, links.ids[here].cast(pa.string()), batch["id"])
                posts = with_columns(pa.table(batch), id=own)
                posts = posts.append_column("row", [np.arange(here.start, here.stop)])
                posts = posts.append_column("cascade", [cascade[here]])
                posts = posts.append_column("is_source", [is_source])
                self._turn_away(posts.filter(cascade[here] == NONE))
                bucket = np.searchsorted(starts, cascade[here], side="right") - 1
                order = np.argsort(bucket, kind="stable")
                posts, bounds = posts.take(order), offsets_of(np.bincount(bucket + 1))[1:]
                for at in np.flatnonzero(np.diff(bounds)).tolist():
                    if at not in writers:
                        stream = pa.ipc.new_stream(str(paths[at]), posts.schema, options=_SPILLING)
                        writers[at] = stack.enter_context(stream)
                    writers[at].write_table(posts[bounds[at] : bounds[at + 1]])
        return paths

    def _turn_away(self, orphans: pa.Table) -> None:
        orphans = orphans.filter(orphans["holder"].is_null())
        lost = pc.binary_join_element_wise(
            "it answers the post ",
            pc.coalesce(
                pc.if_else(
                    pc.equal(orphans["root"], orphans["id"]).fill_null(False), None, orphans["root"]
                ),
                orphans["parent"],
                orphans["root"],
            ),
            ", which is not in the data or leads to no source.",
            "",
        )
        unnamed = "it names no post. Give it a root column, or name its file after the source's id."
        self._reject(orphans, pc.coalesce(orphans["fatal"], lost, unnamed))
        self._count_join(unmatched=len(orphans))

    def _nest(self, posts: pa.Table) -> pa.Table:
        """The cascades of posts that are sorted by cascade."""
        posts = posts.combine_chunks()
        is_source, row = np.asarray(posts["is_source"]), np.asarray(posts["row"])
        cascade = np.asarray(posts["cascade"]) - posts["cascade"][0].as_py()
        holder = np.asarray(posts["holder"].fill_null(NONE))
        nested, flat = holder != NONE, (holder == NONE) & ~is_source

        reasons = self._faults(posts, is_source, cascade)
        sound = is_source & reasons.is_null().to_numpy(False)
        sources, clashes = merge_sources(posts.filter(sound), self._findings.repairs)
        reasons = pc.replace_with_mask(reasons, pa.array(sound), clashes.reasons)
        alive = np.zeros(cascade[-1] + 1, bool)
        alive[cascade[sound]] = True
        contested = np.zeros_like(alive)
        contested[cascade[sound][clashes.other_post]] = True
        for lost, reason in (
            (~alive, "its source was rejected."),
            (contested, "two different posts have its source's id."),
        ):
            reasons = pc.coalesce(reasons, pc.if_else(flat & lost[cascade], reason, None))
        rejected = reasons.is_valid().to_numpy(False) & ~nested
        self._reject(posts.filter(rejected), reasons.filter(rejected))
        self._count_join((flat & ~rejected).sum(), (flat & rejected).sum())

        kept = ~is_source & ~rejected & ~np.isin(holder, row[rejected]) & alive[cascade]
        kept &= ~repeated_reposts(posts, kept, self._findings.repairs)
        reposts = with_own_ids(posts.filter(kept).combine_chunks())
        labels = sources["label"].take(np.cumsum(alive)[cascade[kept]] - 1).fill_null("")
        strays = pc.sum(pc.not_equal(reposts["label"], labels)).as_py() or 0
        self._findings.repairs["labels of reposts ignored"] += strays
        self._count_faults(reposts)
        fields = {name: column(reposts, name) for name in REPOST.names}
        lists = nest(
            build_struct(REPOST, **fields), np.bincount(cascade[kept], None, len(alive))[alive]
        )
        return sources.select(SOURCE_FIELDS).append_column("reposts", lists).cast(CASCADE)

    def _faults(self, posts: pa.Table, is_source: Bools, cascade: Ints) -> pa.StringArray:
        """Why each row is rejected, whatever the others hold. A limit passed inside it counts."""
        fatal, reposts = column(posts, "fatal"), np.bincount(cascade, ~is_source)[cascade]
        over = posts.filter(pc.starts_with(fatal, "text:"))
        inside = over["fatal"].take(pc.index_in(posts["row"], over["holder"])).combine_chunks()
        viral = pc.if_else(
            reposts > limits.REPOSTS.value, limits.REPOSTS.refusal("its cascade"), None
        )
        of_source = pc.coalesce(column(posts, "fault"), viral)
        return pc.coalesce(fatal, inside, pc.if_else(is_source, of_source, None))

    def _count_faults(self, reposts: pa.Table) -> None:
        timed = pc.or_(reposts["time"].is_valid(), reposts["date"].is_valid())
        self._repost_times += Counter({None: pc.sum(timed).as_py() or 0})
        faults = pc.coalesce(reposts["fatal"], reposts["fault"]).drop_null()
        for fault, count in Counter(faults.to_pylist()).items():
            name = fault.split()[0].rstrip(":")
            if fault != NO_TEXT:
                self._findings.repairs[f"unreadable repost {name} left out"] += count
            if name == "time":
                self._repost_times[next(filter(None, self._repost_times), fault)] += count

    def _count_join(self, matched: int = 0, unmatched: int = 0) -> None:
        if matched or unmatched:
            join = self._findings.reading.joins.setdefault("reposts", Join())
            join.matched += int(matched)
            join.unmatched += int(unmatched)

    def _reject(self, posts: pa.Table, reasons: pa.Array) -> None:
        places = zip(posts["file"].to_pylist(), posts["line"].to_pylist(), strict=True)
        for (file, line), reason in zip(places, reasons.to_pylist(), strict=True):
            self._findings.reject(self.files[file], line, reason)


def _invented_ids(posts: pa.Table) -> pa.StringArray:
    seconds = pa.array(milliseconds(column(posts, "time")) / 1000, from_pandas=True).to_pylist()
    return pa.array(list(map(invent_id, posts["text"].to_pylist(), seconds)), pa.string())
