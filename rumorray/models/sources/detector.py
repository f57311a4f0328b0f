"""A detector around a network that reads the source alone."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Self, TypeVar

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend, Derivation
from rumorray.models.contract import Explanation, weighed_words
from rumorray.models.lexicon import fit_lexicon
from rumorray.models.network import NetworkSettings, NetworkTask, Schedule, Trained
from rumorray.models.prefix import PrefixDetector
from rumorray.models.segmenting import segment_sources
from rumorray.models.sources.network import SourceNetwork, TokenBatch, collate, lengths
from rumorray.models.sources.pieces import PieceReader
from rumorray.models.sources.terms import TermReader, TermSettings
from rumorray.ragged import Bools, Floats, pack
from rumorray.settings import Space, default
from rumorray.text.segment import segment_all, split_all

_IDS_AT_ONCE, _POSTS_AT_ONCE = 8192, 64

WordDropout = Annotated[
    float,
    Field(ge=0, lt=1, description="Share of the words, pairs and pieces that training hides."),
]
Recompute = Annotated[
    bool, Field(description="Activation checkpointing: save memory by computing each layer twice.")
]


class SourceSettings(NetworkSettings):
    epochs: int = default(NetworkSettings, "epochs", 5)
    patience: int = default(NetworkSettings, "patience", 3)
    batch_size: int = default(NetworkSettings, "batch_size", 64)
    schedule: Schedule = default(NetworkSettings, "schedule", "linear")
    averaging: float = default(NetworkSettings, "averaging", 0.0)
    l2: float = default(NetworkSettings, "l2", 0.0)
    text: TermSettings = TermSettings()
    dropout: float = Field(0.1, ge=0, lt=1)
    """Share of a layer's outputs that training hides."""

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.text.check()

    def space(self) -> Space:
        return super().space() | {"dropout": [0.1, 0.3, 0.5]}


Config = TypeVar("Config", bound=SourceSettings)


class SourceDetector(PrefixDetector[Config], Trained[SourceNetwork]):
    """Subclasses write `builder`. One that starts from a pretrained encoder also opens it."""

    needs = ("text",)

    reader: TermReader | PieceReader

    def open_pretrained(self, train: Corpus) -> PieceReader | None:
        return None

    def prepare(self, train: Corpus, validation: Corpus, backend: Backend) -> NetworkTask:
        own, held_out = self._segment(train, backend), self._segment(validation, backend)
        self._fit_reader(train, own, [], backend)
        return self._task(own, held_out, backend)

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        self.adopt(backend.train_network(self.prepare(train, validation, backend)))

    def score(self, prefixes: pa.Table) -> Floats:
        encoded = _encode(self.reader, pa.table({"source": self._posts(prefixes)}))
        sizes = lengths(encoded)
        order, logits = np.argsort(sizes), np.empty((len(sizes), self.classes))
        for span in pack(sizes[order], _IDS_AT_ONCE, _POSTS_AT_ONCE):
            logits[order[span]] = self.network.scores(self._batch(encoded.take(order[span])))
        return logits

    def knows(self, sources: pa.Table) -> Bools:
        return self.reader.knows(split_all(column(sources, "text"), self.settings.text.segmenter))

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """Each word's gradient × input, for the likeliest rumor class against the benign one."""
        posts, explanations = self._posts(cascades), []
        for row, post in enumerate(posts.to_pylist()):
            batch = self._batch(_encode(self.reader, pa.table({"source": posts.slice(row, 1)})))
            with torch.enable_grad():
                embedded = self.network.embed(batch.ids)
                [logits] = self.network.classify(embedded, batch.mask)
                [gradient] = torch.autograd.grad(logits[1:].max() - logits[0], embedded)
            blank = self.network.embed(torch.zeros_like(batch.ids))
            by_token = (gradient * (embedded - blank)).sum(dim=2)[0].detach().numpy()
            by_word = np.bincount(np.add(self.reader.words_of_tokens(post.split()), 1), by_token)
            explanations.append(weighed_words(post.split()[: len(by_word) - 1], by_word[1:]))
        return explanations

    def save(self, folder: Path) -> None:
        self.reader.save(folder)
        self.save_weights(folder)

    def load(self, folder: Path) -> Self:
        text = self.settings.text
        pretrained = (folder / "encoder").is_dir()
        self.reader = (
            PieceReader.load(folder, text.max_words)
            if pretrained
            else TermReader.load(folder, text)
        )
        self.load_weights(folder)
        return self

    def _segment(self, corpus: Corpus, backend: Backend) -> list[Shard]:
        return segment_sources(corpus.shards, self.settings.text.segmenter, backend)

    def _fit_reader(
        self, train: Corpus, own: list[Shard], others: list[Shard], backend: Backend
    ) -> None:
        """The words of `others` become known too, but only `own` teaches the word vectors."""
        text = self.settings.text
        self.reader = self.open_pretrained(train) or TermReader.fit(
            own + others, fit_lexicon(own, text, self.seed, backend), text, backend
        )

    def _task(
        self, train: Sequence[Shard], validation: Sequence[Shard], backend: Backend
    ) -> NetworkTask:
        encode = partial(_encode, self.reader)
        derivation = Derivation("Encoding", self.reader.key, ["source"], encode)
        encoded = derivation.apply([*train, *validation], backend)
        return NetworkTask(
            build=self.builder(),
            collate=partial(collate, self.reader.ids_a_token),
            train=encoded[: len(train)],
            validation=encoded[len(train) :],
            settings=self.settings,
            seed=self.seed,
            lengths=lengths,
        )

    def _posts(self, sources: pa.Table) -> pa.Array:
        return segment_all(column(sources, "text"), self.settings.text.segmenter)

    def _batch(self, encoded: pa.Table) -> TokenBatch:
        return collate(self.reader.ids_a_token, encoded, np.zeros(len(encoded), np.int64))


def _encode(reader: TermReader | PieceReader, segmented: pa.Table) -> pa.Table:
    return pa.table({"tokens": reader.encode(column(segmented, "source"))})
