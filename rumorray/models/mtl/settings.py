"""The settings of CEDA-MTL, and its presets."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rumorray.models.encoders import check_encoder
from rumorray.models.mtl.sentiment import SentimentSettings
from rumorray.models.sources.detector import Recompute, SourceSettings, WordDropout
from rumorray.settings import Space
from rumorray.text.augment import AugmentSettings

PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "paper": {
        "layers": 6,
        "width": 768,
        "heads": 8,
        "lstm_size": 768,
        "lstm_layers": 2,
        "word_dropout": 0,
        "learning_rate": 1e-4,
    },
    "pretrained": {
        "layers": 6,
        "lstm_size": 128,
        "epochs": 3,
        "batch_size": 32,
        "learning_rate": 1e-4,
    },
}


class MtlSettings(SourceSettings):
    preset: Literal["small", "paper", "pretrained"] = "small"
    """Changes the defaults. `paper` has its sizes, and naming an encoder chooses `pretrained`."""
    encoder: str | None = None
    """A pretrained encoder that starts the shared layers: its Hugging Face name, or its folder."""
    layers: int = Field(2, ge=0, le=48)
    """Transformer layers that a post of either task passes."""
    shared_layers: int | None = Field(None, ge=0)
    """How many of them the tasks share. Null shares all."""
    width: int = Field(64, ge=2, le=8192, multiple_of=2)
    """The Transformer's dimensions. An encoder has its own."""
    heads: int = Field(2, ge=1)
    """Attention heads. An encoder has its own."""
    lstm_size: int = Field(64, ge=1, le=8192)
    """Units in each direction of the rumor task's BiLSTM."""
    lstm_layers: int = Field(1, ge=1, le=8)
    """Layers of the BiLSTM."""
    word_dropout: WordDropout = 0.7
    weights: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(ge=0)]] = (1, 0.3)
    """The weights of the rumor task's and the sentiment task's mean loss. 0 drops the second."""
    recompute: Recompute = False
    augment: AugmentSettings = AugmentSettings()
    sentiment: SentimentSettings = SentimentSettings()

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        preset = str(given.get("preset", "pretrained" if given.get("encoder") else "small"))
        return {"preset": preset, **PRESETS.get(preset, {})}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.shared > self.layers:
            raise ValueError(f"shared_layers must not be above layers, which is {self.layers}")
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.preset == "pretrained" and not self.encoder:
            raise ValueError("the preset pretrained needs an encoder")
        if self.encoder and not self.shared:
            raise ValueError("an encoder starts the shared layers, so there must be some")
        for name in ("width", "heads", "word_dropout") if self.encoder else ():
            usual = PRESETS[self.preset].get(name, type(self).model_fields[name].default)
            if getattr(self, name) != usual:
                raise ValueError(f"{name} has no effect with an encoder")
        return self

    @property
    def shared(self) -> int:
        return self.layers if self.shared_layers is None else self.shared_layers

    @property
    def multi_task(self) -> bool:
        return bool(self.sentiment.data and self.weights[1])

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.augment.read_files()
        self.sentiment.read(seed=0)
        if self.encoder:
            check_encoder(self.encoder, self.recompute)

    def space(self) -> Space:
        own: Space = {"lstm_size": [self.lstm_size // 2 or 1, self.lstm_size, self.lstm_size * 2]}
        if not self.encoder:
            own["word_dropout"] = [0.1, 0.3, 0.5, 0.7]
        if self.multi_task:
            own["weights"] = [[1, 0.1], [1, 0.3], [1, 1]]
        return super().space() | own
