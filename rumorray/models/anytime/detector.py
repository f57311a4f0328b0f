"""The anytime detector."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.prefixes import prefixes
from rumorray.corpus.schema import column, repost_counts
from rumorray.models.anytime.evidence import Evidence, Readers, State, words_of
from rumorray.models.anytime.explain import Explainer
from rumorray.models.anytime.pretrained import Encoder, VectorReader, encode_corpus
from rumorray.models.anytime.settings import AnytimeSettings
from rumorray.models.anytime.stack import Stack, side_by_side
from rumorray.models.backend import Backend
from rumorray.models.contract import Detector, Explanation
from rumorray.models.linear import FOLDS, Lesson
from rumorray.models.parts import load_part, save_part
from rumorray.ragged import Bools, Floats, Ints
from rumorray.text.segment import segment_all

_LENGTHS = np.array([0, 2, 5, 10, 20, 30, 50, 100, 200, 400, 1000])
_POSTS_A_SOURCE = 100  # likeness compares all pairs of sources, so they cost more than reposts


class Anytime(Detector[AnytimeSettings, State]):
    """Recommended: the source's text and likeness, its author, and the crowd's words and pace."""

    settings_type = AnytimeSettings
    needs = (
        *("text", "time", "author"),
        *("reposts.text", "reposts.time", "reposts.author", "reposts.id", "reposts.parent"),
    )

    readers: Readers
    stack: Stack
    pretrained: tuple[Encoder, VectorReader] | None = None

    def prepare(self, train: Corpus, validation: Corpus, backend: Backend) -> list[Shard]:
        from rumorray.models.segmenting import segment_shards

        return segment_shards(train.shards, self.settings.segmenter, backend)

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        train = self._sample(train, backend)
        segmented = _first_reposts(self.prepare(train, validation, backend))
        lesson = Lesson.of(train, self.classes, self.seed)
        encoded: Evidence = {}
        if name := self.settings.encoder:
            encoder, vectors = encode_corpus(train, name, self.settings.encoder_layers, backend)
            reader, encoded["encoder"] = VectorReader.fit(vectors, lesson)
            self.pretrained = encoder, reader

        backend.announce("Learning each kind of evidence")
        cascades = _first_reposts(train.shards)
        self.readers, evidence = Readers.fit(cascades, segmented, _LENGTHS, lesson)
        by_length = {
            kind: values if values.ndim == 3 else values[:, None]
            for kind, values in (evidence | encoded).items()
        }
        features, kinds = side_by_side(by_length)
        reached = repost_counts(cascades)[:, None] >= _LENGTHS
        used = ~np.isin(kinds, self.settings.without)
        # Timing shows how a crawler worked as readily as how a rumor spreads.
        doubted = np.isin(kinds, "spread")
        self.stack = Stack.fit_if_it_pays(features, _LENGTHS, reached, used, doubted, lesson)

    def start(self, sources: pa.Table) -> list[State]:
        more = {}
        if self.pretrained:
            encoder, reader = self.pretrained
            more["encoder"] = reader.evidence(encoder.encode(column(sources, "text")))
        return self.readers.start(sources, self._segment(column(sources, "text")), more)

    def advance(
        self, states: Sequence[State], reposts: pa.ListArray, cuts: Sequence[Ints]
    ) -> tuple[list[Floats], list[State]]:
        segmented = self._segment(reposts.flatten().field("text"), repost=True)
        logits, after = [], []
        advanced = self.readers.advance(states, reposts, segmented, cuts)
        for before, at, (evidence, state) in zip(states, cuts, advanced, strict=True):
            logits.append(self.stack.logits(side_by_side(evidence)[0], before.spread.reposts + at))
            after.append(state)
        return logits, after

    def knows(self, sources: pa.Table) -> Bools:
        return self.readers.source.knows(words_of(self._segment(column(sources, "text"))))

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        return list(self._explanations(cascades))

    def save(self, folder: Path) -> None:
        save_part(self.readers, folder, "readers")
        save_part(self.stack, folder, "stack")
        if self.pretrained:
            self.pretrained[0].save(folder / "encoder")
            save_part(self.pretrained[1], folder, "encoder")

    def load(self, folder: Path) -> Self:
        self.readers = load_part(Readers, folder, "readers")
        self.stack = load_part(Stack, folder, "stack")
        if self.settings.encoder:
            self.pretrained = (
                Encoder(str(folder / "encoder")),
                load_part(VectorReader, folder, "encoder"),
            )
        return self

    def _segment(self, texts: pa.Array, repost: bool = False) -> pa.Array:
        return segment_all(texts, self.settings.segmenter, repost)

    def _explanations(self, cascades: pa.Table) -> Iterator[Explanation]:
        posts = words_of(self._segment(column(cascades, "text")))
        for row, state in enumerate(self.start(cascades)):
            reposts = column(cascades, "reposts")[row : row + 1]
            segmented = self._segment(reposts.flatten().field("text"), repost=True)
            end = np.array([len(segmented)])
            [(evidence, _)] = self.readers.advance([state], reposts, segmented, [end])
            explainer = Explainer(self.readers, self.stack, evidence, len(segmented))
            yield explainer.explain(posts[row], reposts.flatten().field("text"), segmented)

    def _sample(self, train: Corpus, backend: Backend) -> Corpus:
        """Training happens in one process, so it is bounded."""
        posts = _POSTS_A_SOURCE + np.minimum(train.repost_counts(), _LENGTHS[-1])
        kept = train.sample(self.settings.max_posts, self.seed, posts, each_class=FOLDS)
        self.remark_sample(kept, train, "training cascades, for max_posts", backend)
        return kept


def _first_reposts(shards: Sequence[Shard]) -> pa.Table:
    cut = (prefixes(shard.read(), _LENGTHS[-1]) for shard in shards)
    return pa.concat_tables(cut).combine_chunks()
