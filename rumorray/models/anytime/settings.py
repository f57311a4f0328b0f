"""The settings of `anytime`."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from rumorray.models.contract import DetectorSettings, StopSettings
from rumorray.models.encoders import check_encoder
from rumorray.settings import Space
from rumorray.text.segment import Segmenter

Kind = Literal["text", "likeness", "author", "crowd", "reposters", "spread"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class AnytimeSettings(DetectorSettings):
    stop: StopSettings = StopSettings(rule="cost", lowest=0.75)
    without: tuple[Kind, ...] = ()
    """Kinds of evidence to leave out: text, likeness, author, crowd, reposters or spread."""
    encoder: str | None = None
    """A pretrained encoder to read the source too: its Hugging Face name, or its folder."""
    encoder_layers: int = Field(6, ge=1)
    """How many of the encoder's layers are used."""
    max_posts: int = Field(3_000_000, ge=1)
    """Training samples its cascades down to this many posts, counting a source as 100."""
    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""

    @model_validator(mode="after")
    def _some_evidence(self) -> Self:
        if set(self.without) == set(KINDS) and not self.encoder:
            raise ValueError("without leaves no evidence")
        return self

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        if self.encoder:
            check_encoder(self.encoder)

    def space(self) -> Space:
        """It chooses its own penalties. What is left is which evidence to do without."""
        return {"without": [[kind] for kind in KINDS]}
