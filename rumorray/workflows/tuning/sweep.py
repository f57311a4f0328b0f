"""A sweep's folder: its finished trials, and running those that it lacks."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rumorray import __version__
from rumorray.engine.monitor import Monitor
from rumorray.engine.trials import run_trials
from rumorray.errors import UserError
from rumorray.models.backend import Backend, Failure
from rumorray.models.contract import DetectorSettings
from rumorray.reports.pages import study_page
from rumorray.runs.folder import REPORT, SWEEP, WINNER, is_only_a_run, is_run
from rumorray.settings import read_settings
from rumorray.storage.formats import begin_or_resume, read_manifest
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Place, names_in
from rumorray.storage.publishing import discard_partial, publish, replace_text
from rumorray.workflows.audit import quick_findings
from rumorray.workflows.plan import Plan, Undertaking
from rumorray.workflows.tuning.trial import FORMAT_VERSION, Proposal, Trial, run_trial

# A proposal, or the name of one and what makes it when its turn has come.
Entry = Proposal | tuple[str, Callable[[str], Proposal | None]]


class SweepManifest(Undertaking):
    """What every trial in the folder shares. More trials may be added later."""

    format_version: int = FORMAT_VERSION
    study: str
    design: dict[str, Any]


@dataclass
class Sweep:
    study: str
    folder: Place
    plan: Plan
    given: Mapping[str, Any]  # the user's settings
    monitor: Monitor
    trials: dict[str, Trial] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    begun: list[Proposal] = field(default_factory=list)  # since this command started
    _waiting: list[Entry] = field(default_factory=list)
    _exit: ExitStack = field(default_factory=ExitStack)

    @contextmanager
    def opened(self, design: dict[str, Any]) -> Iterator[None]:
        """Start the sweep, or take up the same one where it stopped."""
        manifest = SweepManifest(study=self.study, design=design, **dict(self.plan.undertaking()))
        with exclusively(self.folder), self._exit:
            begin_or_resume(self.folder / SWEEP, manifest, FORMAT_VERSION)
            discard_partial(self.folder / WINNER)
            for path in (
                self.folder / "trials" / name for name in names_in(self.folder / "trials")
            ):
                if path.suffix == ".json" and not path.name.startswith("."):
                    self.trials[path.stem] = read_manifest(path, Trial, FORMAT_VERSION)
            yield

    @cached_property
    def backend(self) -> Backend:
        """Started when first needed, with the corpus prepared once for all trials."""
        written_by_workers = [self.folder] if self.study == "lambda" else []  # its finalists
        backend = self._exit.enter_context(self.plan.backend(self.monitor, *written_by_workers))
        self.plan.prepare(backend)
        return backend

    @cached_property
    def findings(self) -> list[dict[str, Any]]:
        return quick_findings(self.plan.labelled, self.plan.classes.names, [self.plan.split])

    def settings_of(self, changes: Mapping[str, Any]) -> DetectorSettings:
        return self.plan.detector.settings_type.resolve(self.given, changes)

    def run(self, entries: Sequence[Entry]) -> None:
        """Try, in this order, those that have not finished. One that failed is tried again."""
        self._waiting = [one for one in entries if _name_of(one) not in self.trials]
        if self._waiting:
            self.backend.announce(f"Running {len(self._waiting)} trials")
            strategy = getattr(self.plan.detector.settings, "strategy", None)
            spread = strategy and (self.plan.placement.workers > 1 or strategy != "ddp")
            work = partial(run_trial, self.plan, self.given)
            run_trials(work, self, self.plan.placement, on_ray_train=bool(spread))
        if not self.trials:
            name, why = next(iter(self.failures.items()))
            raise UserError(f"No trial finished; {self.folder / 'trials'} has why. {name}: {why}")

    def propose(self) -> Proposal | None:
        while self._waiting:
            entry = self._waiting.pop(0)
            if proposal := entry if isinstance(entry, Proposal) else entry[1](entry[0]):
                self.begun.append(proposal)
                return proposal
        return None

    def record(self, proposal: Proposal, result: Trial | Failure) -> None:
        name = proposal.name
        log = self.folder / "trials" / f"{name}.log"
        if isinstance(result, Failure):
            self.failures[name], outcome = result.message, f"failed: {result.message}"
            replace_text(log, f"{proposal.settings}\n\n{result.traceback}")
        else:
            self.trials[name] = result
            replace_text(log.parent / f"{name}.json", result.model_dump_json())
            log.unlink(missing_ok=True)
            outcome = f"macro-F1 {result.validation['macro_f1']:.3f}{', pruned' * result.pruned}"
        running = {one.name for one in self.begun} - self.trials.keys() - self.failures.keys()
        self.monitor.say(f"{name}: {outcome}. {len(self._waiting) + len(running)} to go.")

    def crown(self, settings: DetectorSettings, write: Callable[[Path], object]) -> None:
        """Have `write` fill the winner's folder, unless that holds a run of these settings."""
        folder = self.folder / WINNER
        wanted = settings.model_dump(mode="json")
        if not (is_run(folder) and read_settings(folder / "config.yaml") == wanted):
            with publish(folder, replace=is_only_a_run(folder)) as staging:
                write(staging)

    def report(self, found: dict[str, Any]) -> dict[str, Any]:
        """Write results.json and the page, and give the results."""
        results: dict[str, Any] = {
            "study": self.study,
            "rumorray": __version__,
            **self.plan.describe(),
            "settings": dict(self.given),
            "audit": self.findings,
            **found,
            "failures": self.failures,
            "trials": [
                self.trials[name].model_dump(exclude={"format_version", "point"})
                for name in sorted(self.trials)
            ],
        }
        text = json.dumps(results, indent=1, ensure_ascii=False, default=str)
        results = dict(json.loads(text))
        replace_text(self.folder / "results.json", text)
        replace_text(self.folder / REPORT, study_page(results))
        return results


def _name_of(entry: Entry) -> str:
    return entry.name if isinstance(entry, Proposal) else entry[0]
