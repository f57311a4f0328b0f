"""Dividing a labelled corpus into training, validation and test parts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from rumorray.corpus.claims import claim_groups
from rumorray.corpus.corpus import Corpus
from rumorray.errors import UserError
from rumorray.ragged import Ints
from rumorray.storage import digest

SplitKind = Literal["claim", "random"]

PARTS = ("train", "validation", "test")
_SHARES = np.array([0.8, 0.1, 0.1])


@dataclass(frozen=True)
class Split:
    """Three disjoint parts of one corpus."""

    kind: SplitKind
    train: Corpus
    validation: Corpus
    test: Corpus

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
    """An 80/10/10 split with every class in every part, whatever the order of the cascades.

    `random` deals cascades one by one; `claim` deals the cascades of one claim together.
    """
    sources = corpus.read(["id", "text", "event"])
    order = np.asarray(pc.sort_indices(sources["id"]), np.int64)
    groups = claim_groups(sources.take(order)) if kind == "claim" else np.arange(len(order))
    parts = np.empty(len(order), np.int64)
    parts[order] = _deal(groups, corpus.labels[order], len(classes), seed)[groups]

    for label, name in enumerate(classes):
        if len(np.unique(parts[corpus.labels == label])) < len(PARTS):
            claims = len(np.unique(groups[corpus.labels[order] == label]))
            raise UserError(
                f"The cascades of class {name!r} belong to {claims} distinct claims or events, "
                "too few to give each part of the split its own. Add others, or pass --split "
                "random, whose figures flatter because it tests on claims that it trained on."
            )
    return Split(kind, *(corpus.select(parts == part) for part in range(len(PARTS))))


def _deal(groups: Ints, labels: Ints, classes: int, seed: int) -> Ints:
    """Each group's part. Groups come in random order, and join the part that most lacks them."""
    counts = np.zeros((groups.max() + 1, classes))
    np.add.at(counts, (groups, labels), 1)
    wanted = _SHARES[:, None] * counts.sum(axis=0)  # [parts, classes]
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
    return parts
