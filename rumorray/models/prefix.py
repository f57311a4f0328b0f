"""The adapter for models that score a whole prefix and have no incremental form."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rumorray.corpus.schema import column
from rumorray.models.contract import Config, Detector
from rumorray.ragged import Floats, Ints, join_lists, offsets_of, owners_of, sizes_of, slice_lists


class PrefixDetector(Detector[Config, pa.Table]):
    """A detector whose state is the prefix itself: a table of one row. Subclasses write `score`."""

    @abstractmethod
    def score(self, prefixes: pa.Table) -> Floats:
        """Logits [prefixes, classes]."""

    def start(self, sources: pa.Table) -> list[pa.Table]:
        return _rows(sources)

    def advance(
        self, states: Sequence[pa.Table], reposts: pa.ListArray, cuts: Sequence[Ints]
    ) -> tuple[list[Floats], list[pa.Table]]:
        before = pa.concat_tables(states).combine_chunks()
        counts = np.array([len(cascade_cuts) for cascade_cuts in cuts])
        cascade = owners_of(counts)
        if not self.reads_reposts:
            return np.split(self.score(before)[cascade], offsets_of(counts)[1:-1]), list(states)

        seen = np.zeros(len(before), np.int64)
        if "reposts" in before.column_names:
            seen = sizes_of(column(before, "reposts"))
            reposts = join_lists(column(before, "reposts"), reposts)
            before = before.drop_columns("reposts")
        cut = slice_lists(reposts.take(cascade), 0, seen[cascade] + np.concatenate(cuts))
        logits = self.score(before.take(cascade).append_column("reposts", cut))
        after = _rows(before.append_column("reposts", reposts))
        return np.split(logits, offsets_of(counts)[1:-1]), after


def _rows(table: pa.Table) -> list[pa.Table]:
    return [table.slice(row, 1) for row in range(len(table))]
