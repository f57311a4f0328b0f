"""Posts that have found their sources become cascades, or are rejected with a reason."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray import limits
from rumorray.corpus.findings import Findings, Join
from rumorray.corpus.schema import CASCADE, REPOST, build_struct, column
from rumorray.corpus.tables.copies import merge_sources, repeated_reposts, with_own_ids
from rumorray.corpus.tables.links import NONE
from rumorray.corpus.tables.posts import NO_TEXT, SOURCE_FIELDS
from rumorray.errors import UserError
from rumorray.ragged import Bools, Ints, nest

STORED = "the corpus"  # as the file of the cascades that an append adds to


class Nester:
    def __init__(self, files: Sequence[str], findings: Findings) -> None:
        self._files, self._findings = files, findings
        self._repost_times: Counter[str | None] = Counter()  # None, or why one is unreadable

    def nest(self, posts: pa.Table) -> pa.Table:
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

    def turn_away(self, orphans: pa.Table) -> None:
        orphans = orphans.filter(orphans["holder"].is_null())
        root, own_root = orphans["root"], pc.equal(orphans["root"], orphans["id"]).fill_null(False)
        above = pc.coalesce(pc.if_else(own_root, None, root), orphans["parent"], root)
        absent = ", which is not in the data or leads to no source."
        lost = pc.binary_join_element_wise("it answers the post ", above, absent, "")
        unnamed = "it names no post. Give it a root column, or name its file after the source's id."
        self._reject(orphans, pc.coalesce(orphans["fatal"], lost, unnamed))
        self._count_join(unmatched=len(orphans))

    def finish(self) -> None:
        if self._repost_times.total() > 1 and not self._repost_times[None]:
            raise UserError(f"No repost's time can be read. {next(iter(self._repost_times))}")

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
            if self._files[file] == STORED:
                raise UserError(f"A stored cascade would be lost, so nothing was added: {reason}")
            self._findings.reject(self._files[file], line, reason)
