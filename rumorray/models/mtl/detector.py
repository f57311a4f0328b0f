"""CEDA-MTL behind the detector contract."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rumorray.corpus.corpus import Corpus
from rumorray.models.backend import Backend
from rumorray.models.mtl.balance import balance
from rumorray.models.mtl.network import MtlNetwork, collate_mixed
from rumorray.models.mtl.settings import MtlSettings
from rumorray.models.network import NetworkTask
from rumorray.models.sources.detector import SourceDetector
from rumorray.models.sources.pieces import PieceReader
from rumorray.text.synonyms import Synonyms, write_table


class CedaMtl(SourceDetector[MtlSettings]):
    """A Transformer shared with a sentiment task, and a BiLSTM, on augmented sources."""

    settings_type = MtlSettings

    table: Synonyms | None = None
    sentiment_share = 0.0

    def builder(self) -> partial[MtlNetwork]:
        return partial(MtlNetwork, self.settings, self.reader, self.classes, self.sentiment_share)

    def open_pretrained(self, train: Corpus) -> PieceReader | None:
        name, layers = self.settings.encoder, self.settings.shared
        return PieceReader.open(name, layers, self.settings.text.max_words) if name else None

    def prepare(self, train: Corpus, validation: Corpus, backend: Backend) -> NetworkTask:
        settings = self.settings
        own, held_out = self._segment(train, backend), self._segment(validation, backend)
        sentiment = settings.sentiment.read(self.seed) if settings.multi_task else None
        second = self._segment(sentiment, backend) if sentiment else []
        self._fit_reader(train, own, second, backend)
        if isinstance(self.reader, PieceReader):
            layers = self.reader.config.num_hidden_layers
            self.remark(f"It shares {layers} layers of {settings.encoder}.", backend)

        balanced = balance(own, settings.augment, settings.text, self.seed, backend)
        self.table = balanced.augmenter.table
        copies = sum(len(shard.rows) for shard in balanced.copies)
        if copies:
            how = ", ".join(settings.augment.possible)
            self.remark(f"CEDA adds {copies:,} copies to the smaller classes, by {how}.", backend)
        if not sentiment:
            why = (
                "the second has no weight"
                if not settings.weights[1]
                else "sentiment.data is not set"
            )
            self.remark(f"It trains as a single task, since {why}.", backend)
            return self._task(own + balanced.copies, held_out, backend)

        self.remark(f"The second task has {len(sentiment):,} posts of {sentiment.name}.", backend)
        self.sentiment_share = len(sentiment) / (len(train) + copies + len(sentiment))
        second = [replace(shard, labels=shard.labels + self.classes) for shard in second]
        task = self._task(own + balanced.copies + second, held_out, backend)
        mixed = partial(collate_mixed, task.collate, self.classes)
        return replace(task, collate=mixed, weights=settings.weights)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.table:
            write_table(self.table, folder / "synonyms.txt")
