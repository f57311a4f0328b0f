"""Feature aggregation behind the detector contract."""

from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from safetensors.torch import load_file, save_file
from torch import nn

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.prefixes import prefixes, reposts_within
from rumorray.models.aggregation.inputs import collate, measure
from rumorray.models.aggregation.network import AggregationNetwork
from rumorray.models.aggregation.settings import AggregationSettings
from rumorray.models.backend import Backend, Derivation
from rumorray.models.cascades.detector import CascadeDetector
from rumorray.models.cascades.posts import Posts
from rumorray.models.network import NetworkTask
from rumorray.ragged import Floats
from rumorray.storage.digests import digest


class Aggregation(CascadeDetector[AggregationSettings]):
    """CNNs or BiRNNs over a cascade's keywords and its growth, with a network for each deadline."""

    settings_type = AggregationSettings
    needs = ("text", "time", "reposts.text", "reposts.time", "reposts.id", "reposts.parent")

    networks: list[AggregationNetwork]

    @property
    def requires(self) -> tuple[str, ...]:  # type: ignore[override]
        timed = self.settings.deadlines or self.settings.propagation_part != "none"
        return ("time", "reposts.time") if timed else ()

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        seen, held_out = self.prepare(train, validation, backend)
        settings, idf, tasks = self.settings, self.vocabulary.idf, []
        inputs = settings.model_dump_json(include={"groups", "keywords", "source_keywords"})
        for hours in (*settings.deadlines, None):
            shards = Derivation(
                f"Measuring {'whole cascades' if hours is None else f'to {hours:g} hours'}",
                digest(inputs, idf.tobytes(), str(hours)),
                self.needs,
                partial(_measure_until, hours, settings, idf),
            ).apply(seen + held_out, backend)
            parts = shards[: len(seen)], shards[len(seen) :]
            tasks.append(NetworkTask(self._builder(), collate, *parts, settings, self.seed))
        self.networks = self._blank()
        for network, weights in zip(self.networks, backend.train_networks(tasks), strict=True):
            network.load_state_dict(weights)

    def score_posts(self, posts: Posts) -> Floats:
        """A prefix goes to the first deadline it has not passed, or else to the last network."""
        measured = measure(self.settings, self.vocabulary.idf, posts)
        chosen = np.searchsorted(np.multiply(self.settings.deadlines, 3600.0), posts.ages)
        logits = np.empty((len(chosen), self.classes))
        for number in np.unique(chosen):
            rows = np.flatnonzero(chosen == number)
            logits[rows] = self.networks[number].scores(collate(measured.take(rows), rows * 0))
        return logits

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_file(nn.ModuleList(self.networks).state_dict(), folder / "networks.safetensors")

    def load(self, folder: Path) -> Self:
        super().load(folder)
        self.networks = self._blank()
        nn.ModuleList(self.networks).load_state_dict(load_file(folder / "networks.safetensors"))
        return self

    def _builder(self) -> partial[AggregationNetwork]:
        return partial(AggregationNetwork, self.settings, len(self.vocabulary.words), self.classes)

    def _blank(self) -> list[AggregationNetwork]:
        return [self._builder()().eval() for _ in range(len(self.settings.deadlines) + 1)]


def _measure_until(
    hours: float | None, settings: AggregationSettings, idf: Floats, encoded: pa.Table
) -> pa.Table:
    cut = encoded if hours is None else prefixes(encoded, reposts_within(encoded, 60 * hours))
    return measure(settings, idf, Posts(cut))
