"""A detector's logits along cascades, from the source alone to the end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rumorray.corpus.coverage import without
from rumorray.corpus.prefixes import checkpoints, prefixes
from rumorray.corpus.schema import column, repost_counts
from rumorray.models.contract import Detector
from rumorray.ragged import Bools, Floats, Ints, nest, sizes_of


@dataclass(frozen=True)
class Traces:
    """Logits at the checkpoints. Those past a cascade's end repeat the end, as the last does."""

    logits: Floats  # [cascades, checkpoints, classes]
    reposts: Ints  # [cascades]
    known: Bools  # [cascades]: whether the source has a word that the detector knows

    @classmethod
    def of(cls, detector: Detector[Any, Any], cascades: pa.Table) -> Self:
        reposts = repost_counts(cascades)
        known = detector.knows(needed(cascades, detector))
        return cls(logits_at(detector, cascades, _read(reposts)), reposts, known)

    @classmethod
    def pool(cls, parts: Sequence[Self]) -> Self:
        columns = np.arange(max(part.logits.shape[1] for part in parts))
        return cls(
            np.concatenate([part.logits.take(columns, axis=1, mode="clip") for part in parts]),
            np.concatenate([part.reposts for part in parts]),
            np.concatenate([part.known for part in parts]),
        )

    def at(
        self, detector: Detector[Any, Any], cascades: pa.Table, rows: Ints, cuts: Ints
    ) -> Floats:
        """The logits of some of the same cascades at other cuts [rows, cuts]."""
        if not detector.reads_reposts:
            return self.logits[rows, :1].repeat(cuts.shape[1], axis=1)
        return logits_at(detector, prefixes(cascades.take(rows), cuts[:, -1]), cuts)

    @property
    def read(self) -> Ints:
        """Reposts read at each point, [cascades, checkpoints]."""
        return _read(self.reposts)

    @property
    def moved(self) -> Bools:
        """Where reposts have changed the source's logits, [cascades, checkpoints]."""
        return np.asarray((self.logits != self.logits[:, :1]).any(axis=2))

    @property
    def decidable(self) -> Bools:
        """The checkpoints that each cascade has come to, [cascades, checkpoints].

        A source without a known word is no evidence, so reposts must first have moved the logits.
        """
        reached = checkpoints(self.reposts.max()) <= self.reposts[:, None]
        return np.asarray(reached & (self.known[:, None] | self.moved))


def _read(reposts: Ints) -> Ints:
    return np.minimum(checkpoints(reposts.max()), reposts[:, None])


def logits_at(detector: Detector[Any, Any], cascades: pa.Table, cuts: Ints) -> Floats:
    """Logits [cascades, cuts, classes] at ascending cuts [cascades, cuts], each scored once."""
    visible = needed(cascades, detector)
    fresh = np.diff(cuts, axis=1, prepend=-1) > 0
    states = detector.start(visible.drop_columns("reposts"))
    distinct = [row[new] for row, new in zip(cuts, fresh, strict=True)]
    logits, _ = detector.advance(states, column(visible, "reposts"), distinct)
    return np.asarray(np.concatenate(logits)[fresh.cumsum().reshape(cuts.shape) - 1], np.float64)


def needed(cascades: pa.Table, detector: Detector[Any, Any]) -> pa.Table:
    """The fields that a detector declares, so that no label or id reaches it by accident."""
    own = [name for name in detector.needs if not name.startswith("reposts")]
    sources = without([name for name in detector.hidden if name in own], cascades.select(own))
    reposts = needed_of_reposts(column(cascades, "reposts"), detector)
    return sources.append_column("reposts", reposts)


def needed_of_reposts(reposts: pa.ListArray, detector: Detector[Any, Any]) -> pa.ListArray:
    if hidden := [name for name in detector.hidden if name.startswith("reposts")]:
        reposts = column(without(hidden, pa.table({"reposts": reposts})), "reposts")
    if "reposts" in detector.needs:
        return reposts
    flat, prefix = reposts.flatten(), "reposts."
    names = [name.removeprefix(prefix) for name in detector.needs if name.startswith(prefix)]
    fields = [flat.field(name) for name in names]
    kept = pa.StructArray.from_arrays(fields, names) if names else pa.nulls(len(flat))
    return nest(kept, sizes_of(reposts))
