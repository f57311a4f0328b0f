"""The contract that every detector fulfils."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, SupportsFloat, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.coverage import MEANINGS, holds, lopsided, without
from rumorray.corpus.schema import CASCADE
from rumorray.errors import UserError
from rumorray.models.backend import Backend, Derivation
from rumorray.ragged import Bools, Floats, Ints
from rumorray.settings import Settings, Space


class StopSettings(Settings):
    """How the stop rule's thresholds are chosen on validation."""

    rule: Literal["early_rate", "cost"] = "early_rate"
    """Which of the next two settings the thresholds follow."""
    early_rate: float = Field(0.3, gt=0, le=1)
    """Each class gets the strictest threshold that keeps its early rate within this."""
    cost: float = Field(0.075, gt=0)
    """What reading a whole cascade costs, in errors. The threshold makes their sum least."""
    lowest: float = Field(0.875, gt=0.5, lt=1)
    """The rule sets no threshold lower, however late that makes decisions."""
    highest: float = Field(0.995, gt=0.5, lt=1)
    """The rule sets no threshold higher, however early the decisions come."""
    max_missed: float | None = Field(None, gt=0, lt=0.5)
    """An error budget, which overrides the rule: the share of rumors taken for benign."""
    max_false_alarms: float | None = Field(None, gt=0, lt=0.5)
    """An error budget: the share of benign cascades taken for rumors."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lowest > self.highest:
            raise ValueError("lowest must not be above highest")
        unused = "cost" if self.rule == "early_rate" else "early_rate"
        if getattr(self, unused) != type(self).model_fields[unused].default:
            raise ValueError(f"{unused} has no effect unless stop.rule={unused}")
        return self


class DetectorSettings(Settings):
    """The settings that every model has. A model adds its own, each with a default."""

    stop: StopSettings = StopSettings()

    def check(self, local: bool, gpu: bool) -> None:
        """Refuse to train with these settings here, or in this way."""
        if gpu:
            raise UserError("This model has no use for a GPU. Drop --gpu.")

    def space(self) -> Space:
        """What `tune` searches around these settings, unless the user brings a space."""
        return {}


class OneProcessSettings(DetectorSettings):
    """Of a model that holds all that it learns from in one process."""

    max_cascades: int = Field(100_000, ge=100)
    """It learns from a sample of at most so many cascades, and validates on as many."""


Config = TypeVar("Config", bound=DetectorSettings)
State = TypeVar("State")

# JSON-ready evidence for one verdict, by kind. `words` is [{"word", "weight"}] over the source;
# each of `similar` has a `label`, as a class's index.
Explanation = dict[str, Any]


def weighed_words(words: Iterable[str], weights: Iterable[SupportsFloat]) -> Explanation:
    pairs = zip(words, weights, strict=True)
    return {"words": [{"word": word, "weight": float(weight)} for word, weight in pairs]}


class Detector(ABC, Generic[Config, State]):
    """A model that reads a cascade post by post, and gives class logits at any point.

    Offline scoring is `start` and one `advance`; live scoring is many. Class 0 is the benign one.
    """

    settings_type: ClassVar[type[DetectorSettings]]
    needs: ClassVar[tuple[str, ...]]
    """The columns that it reads, such as `text` and `reposts.text`. It is given no others."""
    requires: ClassVar[tuple[str, ...]] = ()
    """Those of them that some post of the training split must have."""

    def __init__(self, settings: Config, classes: int, seed: int) -> None:
        self.settings = settings
        self.classes = classes
        self.seed = seed
        self.remarks: list[str] = []
        self.hidden: list[str] = []  # of its needs, those that it is given as missing

    @property
    def reads_reposts(self) -> bool:
        return any(name.startswith("reposts") for name in self.needs)

    def remark(self, text: str, backend: Backend) -> None:
        """Tell the user how this training goes, now and in the run's metrics and report."""
        self.remarks.append(text)
        backend.announce(text.removesuffix("."))

    def remark_sample(self, kept: Corpus, whole: Corpus, what: str, backend: Backend) -> None:
        if len(kept) < len(whole):
            self.remark(f"It uses {len(kept):,} of the {len(whole):,} {what}.", backend)

    def check_corpus(self, train: Corpus) -> None:
        """Refuse, before any work, a corpus that lacks what this model is about."""
        for name in self.requires:
            if not (held := holds(train, name)) or lopsided(train, [name]):
                field = name.removeprefix("reposts.").replace("author", "author.id")
                raise UserError(
                    f"This model needs {MEANINGS.get(name, name)}, which the training split of "
                    f"{train.name} {'has in some classes only' if held else 'lacks'}. If the data "
                    f"holds them, name their column with --map {field}=COLUMN. Otherwise choose "
                    "another model, such as anytime."
                )

    def screen(self, train: Corpus, validation: Corpus, backend: Backend) -> tuple[Corpus, Corpus]:
        """The parts to fit on: bounded, and without fields whose presence alone tells the class."""
        if isinstance(self.settings, OneProcessSettings):
            whole, most = train, self.settings.max_cascades
            train, validation = (part.sample(most, self.seed) for part in (train, validation))
            self.remark_sample(train, whole, "training cascades, for max_cascades", backend)
        self.hidden = lopsided(train, self.needs)
        if not self.hidden:
            return train, validation
        named = " or ".join(MEANINGS[name] for name in self.hidden)
        self.remark(f"It does not read {named}, which some class mostly lacks.", backend)
        hide = partial(without, self.hidden)
        derive = Derivation("Hiding fields", f"without {self.hidden}", CASCADE.names, hide).apply
        return (
            replace(train, shards=tuple(derive(train.shards, backend))),
            replace(validation, shards=tuple(derive(validation.shards, backend))),
        )

    def prepare(self, train: Corpus, validation: Corpus, backend: Backend) -> object:
        """Do the part of `fit` that is cached, if there is one."""
        return None

    @abstractmethod
    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        """Learn from `train` alone. `validation` is only for choosing among what was learnt."""

    @abstractmethod
    def start(self, sources: pa.Table) -> list[State]:
        """Each cascade's state after its source."""

    @abstractmethod
    def advance(
        self, states: Sequence[State], reposts: pa.ListArray, cuts: Sequence[Ints]
    ) -> tuple[list[Floats], list[State]]:
        """Read each cascade's next reposts, and leave the states that were passed as they were.

        `cuts[i]` counts into `reposts[i]`, ascending; 0 is before the first of them. Gives each
        cascade's logits [cuts, classes], and its state after all of these reposts.
        """

    def knows(self, sources: pa.Table) -> Bools:
        """Whether each source has a word that the detector knows."""
        return np.ones(len(sources), bool)

    def extras(self, sources: pa.Table) -> list[dict[str, Any]]:
        """Further fields of each prediction, such as `topic`."""
        return [{}] * len(sources)

    @abstractmethod
    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """What weighed in each cascade's score."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learnt into an empty folder, as data and never as a pickle."""

    @abstractmethod
    def load(self, folder: Path) -> Self:
        """Take up what `save` wrote, in place of fitting."""
