"""A hosted model, which follows its registry. A run serves only once it has loaded and scored."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from rumorray.errors import UserError
from rumorray.models.backend import Failure, attempt
from rumorray.runs.folder import MANIFEST, load_working
from rumorray.runs.registry import Registry
from rumorray.scoring.scorer import Scorer
from rumorray.storage.digests import digest
from rumorray.storage.places import Place

_SECONDS_BETWEEN_TRIES = 30  # of a run that did not work, which may have been only half copied

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Hosted:
    scorer: Scorer
    version: str  # its number in the registry, or else its fingerprint
    fingerprint: str


class Host:
    def __init__(self, name: str, place: Place) -> None:
        self.name, self._registry = name, Registry(place)
        self.problem: str | None = None
        self._failed: tuple[int | None, float] = (None, 0)
        self._follows = self._registry.exists()
        self.current = self._newest_that_works() if self._follows else _hosted(place, None)

    def refresh(self) -> None:
        """Take up the registry's current version, unless it is broken."""
        if not self._follows:
            return
        manifest = attempt(self._registry.read)
        if isinstance(manifest, Failure):
            self.problem = manifest.message
        elif str(wanted := manifest.served[-1]) == self.current.version:
            self.problem = None
        else:
            is_due = wanted != self._failed[0] or time.monotonic() > self._failed[1]
            if is_due and (hosted := self._try(wanted)):
                self.current, self.problem = hosted, None

    def describe(self) -> dict[str, Any]:
        hosted = self.current
        classes = hosted.scorer.classes
        return {
            "name": self.name,
            "model": hosted.scorer.model,
            "version": hosted.version,
            "classes": classes,
            "thresholds": dict(zip(classes, hosted.scorer.stop.thresholds, strict=True)),
            "problem": self.problem,
        }

    def _newest_that_works(self) -> Hosted:
        """So that a replica that starts late serves what the others kept."""
        for number in reversed(self._registry.read().served):
            if hosted := self._try(number):
                return hosted
        raise UserError(f"No version of {self._registry.folder} works. {self.problem}")

    def _try(self, number: int) -> Hosted | None:
        hosted = attempt(lambda: _hosted(self._registry.run_of(number), number))
        if not isinstance(hosted, Failure):
            return hosted
        self.problem = f"Version {number} does not work: {hosted.message}"
        self._failed = (number, time.monotonic() + _SECONDS_BETWEEN_TRIES)
        _log.warning("%s: %s", self.name, self.problem)
        return None


def _hosted(folder: Place, number: int | None) -> Hosted:
    run = load_working(folder)
    fingerprint = digest(*((run.folder / name).read_bytes() for name in (MANIFEST, "config.yaml")))
    return Hosted(run.scorer, str(number or fingerprint[:8]), fingerprint[:16])
