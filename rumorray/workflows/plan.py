"""All that is settled and checked before a training's slow work starts."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.labels import Classes
from rumorray.corpus.readers import Data, read
from rumorray.corpus.splits import Split, SplitKind, split_corpus
from rumorray.engine.monitor import Monitor
from rumorray.engine.placement import Placement
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.models.catalog import find_model
from rumorray.models.contract import Config, Detector, DetectorSettings
from rumorray.scoring.budget import claims_of, require_enough
from rumorray.scoring.scorer import Scorer
from rumorray.settings import dotted, read_settings
from rumorray.storage.places import Location, Place, place

_MOST_CALIBRATING = 100_000  # cascades, whose traces one process holds


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `train` and `prepare`."""

    split: SplitKind = "claim"
    seed: int = 0
    workers: int = 1
    gpu: bool = False
    local: bool = False
    config: Location | None = None  # a YAML file of settings
    settings: Mapping[str, Any] = field(default_factory=dict)  # these override the file's
    labels: Mapping[str, str] = field(default_factory=dict)  # from a label to a class, or "drop"
    benign: str | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.split not in get_args(SplitKind):
            raise UserError(f"The split must be one of {', '.join(get_args(SplitKind))}.")
        if not 0 <= self.seed < 2**32:
            raise UserError(f"The seed must be between 0 and {2**32 - 1}.")

    def given(self) -> dict[str, Any]:
        """The settings that the user chose, by their dotted names."""
        from_file = read_settings(place(self.config)) if self.config else {}
        return dict(dotted(from_file)) | dict(dotted(self.settings))

    def resolve(self, kind: type[Config]) -> Config:
        return kind.resolve(self.given())


class Undertaking(BaseModel):
    """What stored work must share with a plan in order to be taken up by it."""

    corpus: str
    labels: dict[str, Any]
    seed: int
    split: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """An unfitted detector, the split that it is to learn from, and where."""

    model: str
    detector: Detector[Any, Any]
    corpus: Corpus
    classes: Classes
    labelled: Corpus
    split: Split
    placement: Placement

    @classmethod
    def make(cls, model: str, data: Data, options: Options) -> Self:
        placement = Placement(options.workers, options.gpu, options.local)
        kind = find_model(model)
        settings = options.resolve(kind.settings_type)
        settings.check(options.local, options.gpu)
        with Monitor(options.progress) as monitor:
            monitor.announce("Reading and splitting")
            corpus = read(data)
            classes = Classes.fit(corpus, options.labels, options.benign)
            labelled = classes.apply(corpus)
            split = split_corpus(labelled, options.split, options.seed, classes.names)
        require_enough(
            settings.stop, split.validation.labels, claims_of(settings.stop, split.validation)
        )
        detector = kind(settings, len(classes.names), options.seed)
        detector.check_corpus(split.train)
        return cls(model, detector, corpus, classes, labelled, split, placement)

    def varied(self, settings: DetectorSettings, seed: int | None = None) -> Self:
        """The same plan, for a fresh detector with other settings."""
        old = self.detector
        detector = type(old)(settings, old.classes, old.seed if seed is None else seed)
        return replace(self, detector=detector)

    def backend(
        self, monitor: Monitor, *shared: Place, checkpoints: Place | None = None
    ) -> AbstractContextManager[Backend]:
        return self.placement.backend(monitor, self.corpus.folder, *shared, checkpoints=checkpoints)

    def prepare(self, backend: Backend) -> None:
        """Fill the cache, and leave this plan's detector as it is."""
        detector = self.varied(self.detector.settings).detector
        detector.prepare(
            *detector.screen(self.split.train, self.split.validation, backend), backend
        )

    def fit(self, backend: Backend) -> Scorer:
        """Fit and calibrate. The test part is not read."""
        train, validation, detector = self.split.train, self.split.validation, self.detector
        detector.fit(*detector.screen(train, validation, backend), backend)
        # Not `sample`: calibration needs the classes in their true shares.
        turns = np.random.default_rng(detector.seed).permutation(len(validation))
        some, names = validation.select(turns < _MOST_CALIBRATING), self.classes.names
        detector.remark_sample(some, validation, "validation cascades to calibrate", backend)
        return Scorer.fit(self.model, names, detector, some, backend, train.labels)

    def undertaking(self) -> Undertaking:
        return Undertaking(
            corpus=self.corpus.checksum,
            labels=self.classes.model_dump(),
            seed=self.detector.seed,
            split=self.split.checksum,
            settings=self.detector.settings.model_dump(mode="json"),
        )

    def describe(self) -> dict[str, Any]:
        sizes = {name: len(part) for name, part in self.split.parts.items()}
        split = {"kind": self.split.kind, "checksum": self.split.checksum, **sizes}
        if self.split.kind == "event":
            split["tested_events"] = sorted(self.split.test.counts("event"))
        return {
            "model": self.model,
            "corpus": self.corpus.identity_with(self.labelled),
            "split": split | {"unplaced": self.split.unplaced},
            "seed": self.detector.seed,
        }
