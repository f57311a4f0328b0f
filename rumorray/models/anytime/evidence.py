"""Every kind of evidence on a cascade, from its source and then repost by repost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.schema import column, milliseconds
from rumorray.features.spread import Spread
from rumorray.models.anytime.author import AuthorReader
from rumorray.models.anytime.crowd import CrowdReader, Heard, Said
from rumorray.models.anytime.source import MOST_WORDS, SourceReader
from rumorray.models.linear import Lesson
from rumorray.ragged import Floats, Ints, offsets_of, sizes_of

Evidence = dict[str, Floats]  # by kind, each [..., features]


@dataclass(frozen=True)
class State:
    source: Evidence  # which no repost changes
    crowd: Heard
    reposters: Heard
    spread: Spread


@dataclass(frozen=True)
class Readers:
    source: SourceReader
    author: AuthorReader
    crowd: CrowdReader
    reposters: CrowdReader

    @classmethod
    def fit(
        cls, cascades: pa.Table, segmented: pa.Table, lengths: Ints, lesson: Lesson
    ) -> tuple[Self, Evidence]:
        """Also gives each cascade's evidence at each length, by readers that did not see it."""
        reposts = column(cascades, "reposts")
        sizes = sizes_of(reposts)
        source, evidence = SourceReader.fit(words_of(column(segmented, "source")), cascades, lesson)
        author, evidence["author"] = AuthorReader.fit(column(cascades, "author"), lesson)
        said, users = _said(reposts, column(segmented, "reposts").flatten())
        crowd, evidence["crowd"] = CrowdReader.fit(said, sizes, lengths, lesson)
        reposters, evidence["reposters"] = CrowdReader.fit(users, sizes, lengths, lesson)
        began = map(Spread, milliseconds(column(cascades, "time")))
        spreads = _spreads(list(began), reposts, list(np.minimum(lengths, sizes[:, None])))
        evidence["spread"] = np.stack([features for features, _ in spreads])
        return cls(source, author, crowd, reposters), evidence

    def start(self, sources: pa.Table, segmented: pa.Array, more: Evidence) -> list[State]:
        evidence = self.source.evidence(words_of(segmented)) | more
        evidence["author"] = self.author.evidence(column(sources, "author"))
        heard = self.crowd.start(), self.reposters.start()
        return [
            State({kind: values[row] for kind, values in evidence.items()}, *heard, Spread(began))
            for row, began in enumerate(milliseconds(column(sources, "time")))
        ]

    def advance(
        self,
        states: Sequence[State],
        reposts: pa.ListArray,
        segmented: pa.Array,
        cuts: Sequence[Ints],
    ) -> Iterator[tuple[Evidence, State]]:
        """For each cascade, the evidence at its cuts and its state after all these reposts."""
        sizes, (said, users) = sizes_of(reposts), _said(reposts, segmented)
        spreads = _spreads([state.spread for state in states], reposts, cuts)
        known = self.crowd.known(said, sizes), self.reposters.known(users, sizes)
        for state, at, terms, names, (spread, after) in zip(
            states, cuts, *known, spreads, strict=True
        ):
            crowd, heard = self.crowd.advance(state.crowd, *terms, at)
            reposters, met = self.reposters.advance(state.reposters, *names, at)
            running = {"crowd": crowd, "reposters": reposters, "spread": spread}
            yield state.source | running, State(state.source, heard, met, after)


def words_of(segmented: pa.Array) -> list[list[str]]:
    return [post.split()[:MOST_WORDS] for post in segmented.to_pylist()]


def _said(reposts: pa.ListArray, segmented: pa.Array) -> tuple[Said, Said]:
    flat = reposts.flatten()
    words = Said.in_words(segmented, np.asarray(flat.field("text").is_valid()))
    return words, Said.in_names(pc.struct_field(flat, ["author", "id"]))


def _spreads(
    states: list[Spread], reposts: pa.ListArray, cuts: Sequence[Ints]
) -> Iterator[tuple[Floats, Spread]]:
    flat, starts = reposts.flatten(), offsets_of(sizes_of(reposts))
    times = milliseconds(flat.field("time"))
    for state, at, start, stop in zip(states, cuts, starts, starts[1:], strict=False):
        ids, parents = (flat.field(name)[start:stop].to_pylist() for name in ("id", "parent"))
        features, after = state.advance(times[start:stop], ids, parents, at)
        yield np.column_stack([features, np.log1p(state.reposts + at)]), after
