"""The settings of feature aggregation."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from rumorray.models.cascades.detector import CascadeSettings
from rumorray.models.lexicon import VocabularySettings
from rumorray.models.network import NetworkSettings, Optimizer
from rumorray.settings import Space, as_several, default

Part = Literal["cnn", "rnn", "none"]


class AggregationSettings(NetworkSettings, CascadeSettings):
    text: VocabularySettings = VocabularySettings(max_vocabulary=20_000)
    text_part: Part = "cnn"
    """What reads the keywords: a CNN, a BiRNN, or nothing."""
    propagation_part: Part = "cnn"
    """What reads the growth of the tree's first four layers."""
    deadlines: tuple[NonNegativeFloat, ...] = (0, 1, 2, 6, 12, 24, 36, 48, 72, 96)
    """Hours. Each gets a network of its own, and one more learns from whole cascades."""
    groups: int = Field(20, ge=4, le=1000)
    """Groups of equally many reposts."""
    keywords: int = Field(10, ge=1, le=1000)
    """Words kept of each group, by TF-IDF."""
    source_keywords: int = Field(50, ge=0, le=1000)
    """Words kept of the source, which is a group of its own. 0 puts it in the first group."""
    size: int = Field(100, ge=1, le=8192)
    """Dimensions of a keyword's vector."""
    dropout: float = Field(0.7, ge=0, lt=1)
    """Share of the groups' features that training hides."""
    optimizer: Optimizer = default(NetworkSettings, "optimizer", "rmsprop")
    learning_rate: float = default(NetworkSettings, "learning_rate", 1e-3)
    epochs: int = default(NetworkSettings, "epochs", 15)
    patience: int = default(NetworkSettings, "patience", 3)
    batch_size: int = default(NetworkSettings, "batch_size", 64)
    l2: float = default(NetworkSettings, "l2", 0.0)

    _several = field_validator("deadlines", mode="before")(as_several)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.text_part == self.propagation_part == "none":
            raise ValueError("text_part and propagation_part must not both be none")
        if any(one >= later for one, later in pairwise(self.deadlines)):
            raise ValueError("deadlines must rise")
        return self

    def space(self) -> Space:
        return super().space() | {
            "dropout": {"low": 0.4, "high": 0.8, "step": 0.1},
            "groups": [10, 20, 40],
            "keywords": [5, 10, 20],
        }
