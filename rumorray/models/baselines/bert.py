"""A pretrained encoder, fine-tuned on the source."""

from functools import partial
from typing import Self

from pydantic import Field, model_validator
from torch import Tensor, nn

from rumorray.corpus.corpus import Corpus
from rumorray.models.encoders import check_encoder
from rumorray.models.segmenting import is_mostly_chinese
from rumorray.models.sources.detector import Recompute, SourceDetector, SourceSettings
from rumorray.models.sources.network import SourceNetwork
from rumorray.models.sources.pieces import PieceReader
from rumorray.settings import default

CHINESE, ENGLISH = "google-bert/bert-base-chinese", "google-bert/bert-base-uncased"


class BertSettings(SourceSettings):
    epochs: int = default(SourceSettings, "epochs", 3)
    batch_size: int = default(SourceSettings, "batch_size", 32)
    learning_rate: float = default(SourceSettings, "learning_rate", 3e-5)
    encoder: str | None = None
    """Its Hugging Face name, or its folder. Null takes BERT for Chinese or for English."""
    layers: int | None = Field(None, ge=1)
    """How many of the encoder's layers are used. Null uses all."""
    recompute: Recompute = False

    @model_validator(mode="after")
    def _no_vocabulary(self) -> Self:
        if unused := self.text.model_dump(
            exclude={"segmenter", "max_words"}, exclude_defaults=True
        ):
            raise ValueError(f"text.{min(unused)} has no effect: an encoder has its own vocabulary")
        return self

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        check_encoder(self.encoder, self.recompute)


class _Network(SourceNetwork):
    def __init__(self, settings: BertSettings, reader: PieceReader, classes: int) -> None:
        super().__init__()
        width = reader.config.hidden_size
        self.encoder = reader.encoder(settings.dropout, settings.recompute)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(width, classes))

    def embed(self, ids: Tensor) -> Tensor:
        return self.encoder.embed(ids)

    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.output(self.encoder(embedded, mask)[:, 0])
        return logits


class Bert(SourceDetector[BertSettings]):
    """Baseline: BERT, downloaded and fine-tuned on the source (Devlin et al. 2019)."""

    settings_type = BertSettings

    reader: PieceReader

    def builder(self) -> partial[_Network]:
        return partial(_Network, self.settings, self.reader, self.classes)

    def open_pretrained(self, train: Corpus) -> PieceReader:
        name = self.settings.encoder or (CHINESE if is_mostly_chinese(train) else ENGLISH)
        return PieceReader.open(name, self.settings.layers, self.settings.text.max_words)
