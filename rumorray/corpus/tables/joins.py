"""Authors and labels from files of their own, joined to cascades by id."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.findings import Findings, Join
from rumorray.corpus.labels import class_named
from rumorray.corpus.schema import AUTHOR, REPOST, build_struct, column, with_columns
from rumorray.corpus.tables.recipe import Role
from rumorray.errors import UserError
from rumorray.ragged import nest, sizes_of

_OF_LABELS = ("label", "topic", "event", "split")


class Joins:
    def __init__(self, files: Sequence[str], findings: Findings) -> None:
        self._files, self._findings = files, findings
        self._batches: dict[Role, list[pa.Table]] = {}

    def add(self, role: Role, posts: pa.Table) -> None:
        ids = column(posts, "author").field("id") if role == "authors" else posts["id"]
        unnamed = pc.if_else(ids.is_null(), "id: the row has none to be joined by.", None)
        reasons = pc.coalesce(posts["fatal"], posts["fault"], unnamed)
        rows = with_columns(posts, id=ids, fault=reasons)
        for row in rows.filter(reasons.is_valid()).select(["file", "line", "fault"]).to_pylist():
            self._findings.reject(self._files[row["file"]], row["line"], row["fault"])
        wanted = ["id", "file", "line", *(["author"] if role == "authors" else _OF_LABELS)]
        self._batches.setdefault(role, []).append(rows.filter(reasons.is_null()).select(wanted))

    def apply(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """A label file overrides a cascade's own label; an author file fills what a post lacks."""
        lookups = {role: _Lookup(pa.concat_tables(rows)) for role, rows in self._batches.items()}
        if "labels" in lookups:
            self._refuse_contradictions(lookups["labels"])
        example = None
        for cascades in batches:
            if "labels" in lookups:
                found = lookups["labels"].find(column(cascades, "id"))
                merged = {name: pc.coalesce(found[name], cascades[name]) for name in _OF_LABELS}
                cascades = with_columns(cascades, **merged)
            if "authors" in lookups:
                cascades = _with_authors(cascades, lookups["authors"])
            example = example or next(iter(cascades["id"][:1].to_pylist()), None)
            yield cascades
        for role, lookup in lookups.items():
            join = self._findings.reading.joins[role] = lookup.count()
            if role == "labels" and example and join.unmatched and not join.matched:
                raise UserError(
                    f"No label has a source's id: a label has {lookup.rows['id'][0].as_py()!r} and "
                    f"a source {example!r}. Name the columns with --map id=COLUMN and --map "
                    "labels.id=COLUMN."
                )

    def _refuse_contradictions(self, labels: "_Lookup") -> None:
        """A post that the files label in two ways gets neither label."""
        ids, names = labels.rows["id"].to_pylist(), labels.rows["label"].to_pylist()
        classes: dict[str, set[str]] = {}
        for post, name in zip(ids, names, strict=True):
            if name and len(ids) > len(labels.row_of):
                classes.setdefault(post, set()).add(class_named(name))
        torn = np.array([len(classes.get(post, ())) > 1 for post in ids], bool)
        for row in labels.rows.filter(torn).to_pylist():
            reason = f"label: {row['id']!r} is labelled {' and '.join(sorted(classes[row['id']]))}."
            self._findings.reject(self._files[row["file"]], row["line"], reason)
        labels.keep(labels.rows.filter(~torn).sort_by([("label", "descending")]))


class _Lookup:
    """Rows by id. A dictionary, since Arrow would hash them anew for every batch."""

    def __init__(self, rows: pa.Table) -> None:
        self.keep(rows)

    def keep(self, rows: pa.Table) -> None:
        self.rows = rows.combine_chunks()
        self.row_of = dict(zip(rows["id"].to_pylist()[::-1], range(len(rows))[::-1], strict=True))
        self._used = np.zeros(len(rows), bool)

    def find(self, ids: pa.Array) -> pa.Table:
        """The first row of each id, or nulls."""
        coded = ids.dictionary_encode()
        rows = pa.array(list(map(self.row_of.get, coded.dictionary.to_pylist())), pa.int64())
        self._used[np.asarray(rows.drop_null())] = True
        return self.rows.take(rows.take(coded.indices))

    def count(self) -> Join:
        matched = pc.sum(pc.is_in(self.rows["id"], self.rows["id"].filter(self._used))).as_py() or 0
        return Join(matched=matched, unmatched=len(self.rows) - matched)


def _with_authors(cascades: pa.Table, authors: _Lookup) -> pa.Table:
    def filled(own: pa.StructArray) -> pa.StructArray:
        parts = own.flatten()
        found = column(authors.find(parts[0]), "author").flatten()
        return pa.StructArray.from_arrays(list(map(pc.coalesce, parts, found)), fields=list(AUTHOR))

    lists = column(cascades, "reposts")
    fields = dict(zip(REPOST.names, lists.flatten().flatten(), strict=True))
    reposts = build_struct(REPOST, **fields | {"author": filled(fields["author"])})
    author = filled(column(cascades, "author"))
    return with_columns(cascades, author=author, reposts=nest(reposts, sizes_of(lists)))
