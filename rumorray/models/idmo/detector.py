"""IDMO-SA and IDMO behind the detector contract."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend
from rumorray.models.contract import Detector, Explanation, weighed_words
from rumorray.models.encoding import Encoder, prepare_text
from rumorray.models.idmo.batch import Groups, Texts, collate
from rumorray.models.idmo.network import CnnGruNetwork, IdmoNetwork
from rumorray.models.idmo.settings import CnnGruSettings, IdmoSettings
from rumorray.models.idmo.steps import Steps
from rumorray.models.network import NetworkTask, Trained
from rumorray.ragged import (
    Bools,
    Floats,
    Ints,
    join_lists,
    nest,
    offsets_of,
    owners_of,
    sizes_of,
    slice_lists,
    spans,
)
from rumorray.text.vocabulary import unpack


@dataclass(frozen=True)
class State:
    """A cascade so far, in constant space."""

    source: Tensor  # [hidden]
    hidden: Tensor  # [hidden]: the GRU's state after the whole steps
    steps: int
    pending: list[bytes]  # the encoded reposts of a step that is not yet full


Config = TypeVar("Config", bound=CnnGruSettings)


class CnnGru(Detector[Config, State], Trained[CnnGruNetwork]):
    """A CNN over the posts and a GRU over the reposts. Subclasses choose the objectives."""

    needs = ("text", "reposts.text")

    encoder: Encoder

    @abstractmethod
    def weighting(self) -> dict[str, Any]:
        """The task's `weights`, and its `bounds` if it has any."""

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        self.adopt(backend.train_network(self.prepare(train, validation, backend)))

    def prepare(self, train: Corpus, validation: Corpus, backend: Backend) -> NetworkTask:
        prepared = prepare_text(train, validation, self.settings.text, self.seed, backend)
        self.encoder, settings = prepared.encoder, self.settings
        return NetworkTask(
            build=self.builder(),
            collate=partial(collate, Steps(settings.step), settings.kernel),
            train=prepared.train,
            validation=prepared.validation,
            settings=settings,
            seed=self.seed,
            most_reposts=settings.train_reposts,
            **self.weighting(),
        )

    def start(self, sources: pa.Table) -> list[State]:
        return self.start_encoded(self.encoder.encode(column(sources, "text")))

    def advance(
        self, states: Sequence[State], reposts: pa.ListArray, cuts: Sequence[Ints]
    ) -> tuple[list[Floats], list[State]]:
        encoded = self.encoder.encode(reposts.flatten().field("text"), repost=True)
        return self.advance_encoded(states, nest(encoded, sizes_of(reposts)), cuts)

    @torch.no_grad()
    def start_encoded(self, sources: pa.BinaryArray) -> list[State]:
        features, _ = self.network.read_sources(Texts.of(sources, self.settings.kernel))
        blank = torch.zeros(self.settings.hidden)
        return [State(source, blank, steps=0, pending=[]) for source in features]

    @torch.no_grad()
    def advance_encoded(
        self, states: Sequence[State], reposts: pa.ListArray, cuts: Sequence[Ints]
    ) -> tuple[list[Floats], list[State]]:
        """Whole steps go through the GRU. A cut inside a step takes one more, which is not kept."""
        steps, network = Steps(self.settings.step), self.network
        pending = pa.array([state.pending for state in states], pa.list_(pa.binary()))
        posts = join_lists(pending, reposts)
        before = np.array([state.steps for state in states])
        absorbed = steps.end(before)  # reposts that the hidden states already hold
        after = steps.completed(absorbed + sizes_of(posts))
        origin = offsets_of(sizes_of(posts))[:-1] - absorbed  # from a repost count to a post

        of_step, step = owners_of(after - before), spans(before, after - before)
        counts = np.array([len(cascade_cuts) for cascade_cuts in cuts])
        of_cut = owners_of(counts)
        read = (absorbed + sizes_of(pending))[of_cut] + np.concatenate(cuts).astype(np.int64)
        whole = steps.completed(read)
        inside = np.flatnonzero(steps.end(whole) < read)

        offsets = origin[np.append(of_step, of_cut[inside])]
        starts = offsets + steps.end(np.append(step, whole[inside]))
        stops = offsets + np.append(steps.end(step + 1), read[inside])
        inputs = network.read_groups(
            Groups.of(posts.flatten(), starts, stops, self.settings.kernel)
        )

        initial = torch.stack([state.hidden for state in states])
        hidden = network.gru(inputs[: len(step)], after - before, initial)
        firsts = offsets_of(after - before + 1)[:-1] - before  # from a step count to a row
        at_cuts = hidden[firsts[of_cut] + whole]
        provisional = network.gru(inputs[len(step) :], np.ones_like(inside), at_cuts[inside])
        at_cuts[inside] = provisional[1::2]  # each follows the state that it began from
        sources = torch.stack([state.source for state in states])
        logits = network.classify(sources[of_cut], at_cuts).double().numpy()

        left = slice_lists(posts, steps.end(after) - absorbed, sizes_of(posts)).to_pylist()
        parts = zip(sources, hidden[firsts + after], after.tolist(), left, strict=True)
        return np.split(logits, offsets_of(counts)[1:-1]), [State(*part) for part in parts]

    def knows(self, sources: pa.Table) -> Bools:
        posts = self.encoder.segment(column(sources, "text")).to_pylist()
        return self.encoder.vocabulary.knows(post.split() for post in posts)

    @torch.no_grad()
    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """The words of the source that the network read, each with its attention."""
        encoded = self.encoder.encode(column(cascades, "text"))
        words = self.encoder.vocabulary.words
        explanations: list[Explanation] = []
        for row in range(len(encoded)):
            source = encoded.slice(row, 1)
            weights = self._word_weights(Texts.of(source, self.settings.kernel))
            explanations.append(weighed_words((words[at] for at in unpack(source)[0]), weights))
        return explanations

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        self.save_weights(folder)

    def load(self, folder: Path) -> Self:
        self.encoder = Encoder.load(folder, self.settings.text)
        self.load_weights(folder)
        return self

    def _word_weights(self, source: Texts) -> Tensor:
        """Its attention. Without any, each word's share of what max pooling passed on."""
        if self.network.attention:
            return self.network.read_sources(source)[1]
        features = self.network.cnn(source, pooled=False)
        won = (features * (features == source.tokens.max(features))).sum(dim=1)
        shares: Tensor = won / won.sum().clamp(min=torch.finfo().tiny)
        return shares


class IdmoSa(CnnGru[IdmoSettings]):
    """A CNN with spatial attention and a GRU, trained for accuracy, stability and earliness."""

    settings_type = IdmoSettings
    attention = True

    def builder(self) -> Callable[[], CnnGruNetwork]:
        parts = self.settings, self.encoder.vectors, self.classes, self.attention
        return partial(IdmoNetwork, *parts)

    def weighting(self) -> dict[str, Any]:
        return {"weights": self.settings.weights, "bounds": self.settings.bounds}


class Idmo(IdmoSa):
    """IDMO-SA without the spatial attention."""

    attention = False
