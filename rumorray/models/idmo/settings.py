"""The settings of IDMO and IDMO-SA."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from rumorray.models.encoding import TextSettings
from rumorray.models.network import NetworkSettings
from rumorray.settings import Space, default

_Share = Annotated[float, Field(ge=0, le=1)]
_Three = tuple[_Share, _Share, _Share]
_BOUNDS = (0.8, 0.05, 0.05)


class CnnGruSettings(NetworkSettings):
    """Of the network, whatever its objectives."""

    text: TextSettings = TextSettings()
    hidden: int = Field(128, ge=1, le=8192)
    """Channels of the CNN, and the size of the GRU."""
    kernel: int = Field(3, ge=1)
    """Words in the CNN's window; an odd number."""
    step: int = Field(10, ge=1, le=10_000)
    """Reposts in a step of the GRU."""
    dropout: float = Field(0.45, ge=0, lt=1)
    """Share of the classifier's inputs that training hides."""
    source_dropout: float = Field(0.3, ge=0, lt=1)
    """Share of cascades whose source training hides, so that the GRU has to learn."""
    train_reposts: int | None = Field(None, ge=1)
    """Training reads only so many of a cascade's reposts, which is quicker. Scoring reads all."""

    @field_validator("kernel")
    @classmethod
    def _odd(cls, kernel: int) -> int:
        if kernel % 2 == 0:
            raise ValueError("must be odd, so that a window has a middle word")
        return kernel

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        skip_grams = (
            given.get("text.vectors.epochs") or given.get("text.vectors.deterministic") is False
        )
        return {"text.vectors.method": "skip-gram"} if skip_grams else {}

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.text.check()

    def space(self) -> Space:
        return super().space() | {
            "dropout": {"low": 0.2, "high": 0.7, "step": 0.05},
            "source_dropout": [0, 0.15, 0.3, 0.5],
            "l2": {"low": 1e-5, "high": 1e-2, "log": True},
        }


class IdmoSettings(CnnGruSettings):
    l2: float = default(NetworkSettings, "l2", 3e-3)
    alpha: float = Field(0.8, ge=0.5, lt=1)
    """α: the interval starts no sooner than where the true class's probability passes this."""
    interval: int = Field(100, ge=1, le=10_000)
    """The interval's length, in reposts."""
    outside: float = Field(0.5, ge=0, le=1)
    """Share of the focal loss that is taken over the whole cascade. The paper's is 0."""
    gamma: float = Field(0.5, ge=0)
    """γ of the focal loss."""
    epsilon: float = Field(1, gt=0, le=5)
    """ε of the stability loss."""
    weights: _Three | None = None
    """λ for accuracy, stability and earliness, adding up to 1. Null solves for it at each step."""
    bounds: _Three = _BOUNDS
    """The least weight that the solver may give to each of the three."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(self.bounds) > 1 + 1e-9:
            raise ValueError("bounds must not add up to more than 1")
        if self.weights and abs(sum(self.weights) - 1) > 0.011:  # lets .33 stand for a third
            raise ValueError("weights must add up to 1")
        if self.weights and self.bounds != _BOUNDS:
            raise ValueError("bounds are for the solver, which fixed weights turn off; set one")
        if self.strategy == "zero3" and not self.weights:
            raise ValueError(
                "the λ solver does not run under ZeRO stage 3; set strategy=zero2, or fix λ "
                "with weights=[0.5,0.3,0.2]"
            )
        if self.accumulation > 1 and not self.weights:
            raise ValueError("the λ solver needs a whole step at once; fix λ to use accumulation")
        return self

    def space(self) -> Space:
        return super().space() | {
            "alpha": [0.6, 0.7, 0.8, 0.9],
            "interval": [25, 50, 100, 200],
            "outside": [0, 0.5, 1],
            "gamma": [0, 0.5, 1, 2],
        }
