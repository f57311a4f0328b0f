"""Dividing a labelled corpus into training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.claims import join_groups, wording_groups
from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import PARTS, column, posted
from rumorray.errors import UserError
from rumorray.ragged import Bools, Floats, Ints, codes_of
from rumorray.storage.digests import digest

SplitKind = Literal["claim", "random", "time", "event", "given"]

_TRAIN, _VALIDATION, _TEST, _UNUSED = 0, 1, 2, -1
_SHARES = np.array([0.8, 0.1, 0.1])
_CARVED = _SHARES[:2] / _SHARES[:2].sum()  # of what is not tested
_NEWEST = 0.2  # the share that one time split tests on
_FEW_EVENTS, _FOLDS_OF_MANY_EVENTS = 10, 5


@dataclass(frozen=True)
class Split:
    """Three disjoint parts of one corpus."""

    kind: SplitKind
    train: Corpus
    validation: Corpus
    test: Corpus
    unplaced: int = 0  # cascades without the time, or the given part, that the split goes by

    @property
    def parts(self) -> dict[str, Corpus]:
        return dict(zip(PARTS, (self.train, self.validation, self.test), strict=True))

    def ids(self) -> dict[str, list[str]]:
        return {name: part.read(["id"])["id"].to_pylist() for name, part in self.parts.items()}

    @property
    def checksum(self) -> str:
        """A hash of which ids are in which part."""
        return digest(*(digest(*sorted(ids)) for ids in self.ids().values()))


def split_corpus(corpus: Corpus, kind: SplitKind, seed: int, classes: list[str]) -> Split:
    """One split, 80/10/10 where the kind allows. Of the folds of `event`, the seed picks one."""
    folds = split_folds(corpus, kind, seed, classes)
    return folds[seed % len(folds)]


def split_folds(
    corpus: Corpus, kind: SplitKind, seed: int, classes: list[str], folds: int | None = None
) -> list[Split]:
    """Splits whose test parts are disjoint. They do not depend on the order of the cascades.

    Without `folds` there is one; but `event` then tests each event, or five groups of them.
    """
    cascades = _Cascades(corpus, seed)
    assignments = {
        "claim": lambda: cascades.dealt(cascades.claims(), folds or 1),
        "random": lambda: cascades.dealt(np.arange(len(corpus)), folds or 1),
        "time": lambda: cascades.by_time(folds or 1),
        "event": lambda: cascades.by_event(folds),
        "given": lambda: cascades.as_given(folds or 1),
    }[kind]()
    splits = []
    for by_id in assignments:
        parts = by_id[np.argsort(cascades.order)]
        _require_classes(kind, parts, corpus.labels, classes)
        train, validation, test = (corpus.select(parts == part) for part in range(len(PARTS)))
        splits.append(Split(kind, train, validation, test, int((parts == _UNUSED).sum())))
    return splits


class _Cascades:
    """A corpus in the order of its ids. Each method gives every cascade's part in each fold."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        sources = corpus.read(["id", "time", "date", "event", "split"])
        self.order = np.asarray(pc.sort_indices(sources["id"]), np.int64)
        self.sources, self.labels = sources.take(self.order), corpus.labels[self.order]
        self.corpus, self.seed = corpus, seed

    def claims(self) -> Ints:
        return join_groups(wording_groups(self.corpus)[self.order], codes_of(self.sources["event"]))

    def dealt(self, groups: Ints, folds: int) -> Iterator[Ints]:
        if folds == 1:
            return iter([_deal(groups, self.labels, _SHARES, self.seed)])
        if folds > (available := len(np.unique(groups))):
            raise UserError(f"{available:,} claims or events cannot make {folds} folds.")
        fold_of = _deal(groups, self.labels, np.full(folds, 1 / folds), self.seed)
        return (self._carve(groups, fold_of == fold) for fold in range(folds))

    def by_event(self, folds: int | None) -> Iterator[Ints]:
        events = codes_of(self.sources["event"])
        if events.max() < 2:
            raise UserError(
                f"The event split needs three events, and {self.corpus.name} has "
                f"{events.max() + 1}. Name their column with --map event=COLUMN."
            )
        # A cascade that is in no event stays with its near-duplicates.
        groups = events
        if (events < 0).any():
            wordings = wording_groups(self.corpus)[self.order]
            groups = join_groups(events, np.where(events < 0, wordings, -1))
        count = groups.max() + 1
        if folds == count or (folds is None and count <= _FEW_EVENTS):
            return (self._carve(groups, groups == event) for event in range(count))
        return self.dealt(groups, folds or _FOLDS_OF_MANY_EVENTS)

    def by_time(self, folds: int) -> Iterator[Ints]:
        """With k folds, each of the last k of k + 1 periods is tested on those before it."""
        times = posted(self.sources)
        dated = ~np.isnan(times)
        if dated.mean() < 0.5:
            raise UserError(
                f"The time split needs dates, and {dated.sum():,} of {len(dated):,} labelled "
                "sources have one. Name their column with --map time=COLUMN."
            )
        # The share that is older. Cascades of one instant, or of one day without hours, are equal.
        age = np.searchsorted(np.sort(times[dated]), times) / dated.sum()
        ends = np.array([1 - _NEWEST, 1]) if folds == 1 else np.linspace(0, 1, folds + 2)[1:]
        for start, stop in pairwise(ends):
            parts = np.searchsorted([start * _CARVED[_TRAIN], start, stop], age + 1e-12)
            yield np.where(dated, parts, _UNUSED)

    def as_given(self, folds: int) -> Iterator[Ints]:
        if folds > 1:
            raise UserError("The given split is one split. Drop --folds.")
        given = np.asarray(
            pc.index_in(column(self.sources, "split"), pa.array(PARTS)).fill_null(_UNUSED)
        )
        if not {_TRAIN, _TEST} <= set(given):
            raise UserError(
                f"{self.corpus.name} gives no training and test parts with labels. They come from "
                "a `split` column, or from files with train, val and test in their names."
            )
        if _VALIDATION in given:
            return iter([given])
        return iter([np.where(given == _TRAIN, self._carve(self.claims(), given != _TRAIN), given)])

    def _carve(self, groups: Ints, tested: Bools) -> Ints:
        """Validation is taken from what is not tested, in whole groups."""
        parts = np.full(len(groups), _TEST)
        if not tested.all():
            parts[~tested] = _deal(groups[~tested], self.labels[~tested], _CARVED, self.seed)
        return parts


def _require_classes(kind: SplitKind, parts: Ints, labels: Ints, classes: list[str]) -> None:
    """Where chance deals, every part gets every class. Otherwise training must have them all."""
    for part, part_name in enumerate(PARTS):
        held = set(labels[parts == part])
        absent = [name for label, name in enumerate(classes) if label not in held]
        if absent and (kind in ("claim", "random") or part == _TRAIN or not held):
            remedy = "Add more data, use fewer folds, or choose another --split."
            if kind == "claim":
                remedy = (
                    "It has too few distinct claims or events. Add others, or pass --split random, "
                    "whose figures flatter because it tests on claims that it trained on."
                )
            raise UserError(
                f"The {kind} split leaves its {part_name} part without the class {absent[0]!r}. "
                + remedy
            )


def _deal(groups: Ints, labels: Ints, shares: Floats, seed: int) -> Ints:
    """Each cascade's part. Groups come in random order, and join the part that most lacks them."""
    groups, labels = (np.unique(values, return_inverse=True)[1] for values in (groups, labels))
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    wanted = shares[:, None] * counts.sum(axis=0)  # [parts, classes]
    held, to_come = np.zeros_like(wanted), (counts > 0).sum(axis=0)
    # Groups too large for a small part go first, largest first, while training has room.
    large = (counts > wanted.min(axis=0)).any(axis=1)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-(large * counts.sum(axis=1))[order], kind="stable")]

    parts = np.empty(len(counts), np.int64)
    for group in order:
        brings, lacks = counts[group] > 0, held == 0
        # How full each part would be halfway through this group; a small one seeks an empty part.
        fullness = np.where(lacks & ~large[group], 0, (held + counts[group] / 2) / wanted)
        last_chances = (lacks & brings & (to_come <= lacks.sum(axis=0))).sum(axis=1)
        parts[group] = np.lexsort([fullness @ counts[group], -last_chances])[0]
        held[parts[group]] += counts[group]
        to_come -= brings
    return parts[groups]
