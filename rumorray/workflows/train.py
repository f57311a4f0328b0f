"""From data to a run: split, fit, calibrate, test and save."""

import time
from pathlib import Path
from typing import Any

from rumorray import __version__
from rumorray.corpus.readers import Data
from rumorray.engine.monitor import Monitor
from rumorray.metrics.summary import summarize
from rumorray.models.backend import Backend
from rumorray.reports.pages import run_page
from rumorray.runs.folder import REPORT, Run, is_only_a_run, load, save
from rumorray.runs.predictions import Predictions
from rumorray.scoring.budget import describe_budget
from rumorray.storage.places import Location, place
from rumorray.storage.publishing import publish, require_vacant
from rumorray.workflows.audit import quick_findings
from rumorray.workflows.plan import Options, Plan
from rumorray.workflows.resuming import checkpoints_for


def train(
    model: str,
    data: Data,
    out: Location,
    *,
    overwrite: bool = False,
    resume: bool = False,
    **options: Any,
) -> Run:
    """Train a model and write the run to `out`, whole or not at all.

    `overwrite` replaces an earlier run once the new one is complete, and `resume` goes on from
    the last checkpoint of a training that was interrupted. The options are those of the command:
    split, seed, workers, gpu, local, config, settings, labels, benign and progress. Data that
    needs options of its own is passed as `rumorray.read(path, ...)`.
    """
    began, out, chosen = time.perf_counter(), place(out), Options(**options)
    replace = overwrite and is_only_a_run(out)
    if not replace:
        require_vacant(
            out, "Choose another --out. --overwrite replaces a folder that is only a run."
        )
    plan = Plan.make(model, data, chosen)
    with (
        checkpoints_for(plan, out, resume, Monitor(chosen.progress)) as checkpoints,
        publish(out, replace) as folder,
        Monitor(chosen.progress, folder / "tensorboard") as monitor,
    ):
        monitor.announce("Auditing")
        findings = quick_findings(plan.labelled, plan.classes.names, [plan.split])
        with plan.backend(monitor, checkpoints=checkpoints) as backend:
            write_run(plan, findings, backend, monitor, folder, began)
    return load(out)


def write_run(
    plan: Plan,
    findings: list[dict[str, Any]],
    backend: Backend,
    monitor: Monitor,
    folder: Path,
    began: float,
) -> None:
    """Fit, calibrate and test, and fill an empty folder with the run."""
    split, names, scorer = plan.split, plan.classes.names, plan.fit(backend)
    predictions = Predictions(split.ids()["test"], *scorer.outcomes_and_curves(split.test, backend))
    metrics = plan.describe() | {
        "rumorray": __version__,
        "workers": plan.placement.workers,
        "seconds": round(time.perf_counter() - began, 1),
        "audit": findings,
        "remarks": plan.detector.remarks,
        "calibrated": scorer.calibration is not None,
        "thresholds": dict(zip(names, scorer.stop.thresholds, strict=True)),
        "budget": describe_budget(plan.detector.settings.stop, scorer.stop.thresholds),
        "epochs": [epoch.summary() for epoch in monitor.epochs],
        "triage": scorer.triage_bands(split.test, predictions.outcomes),
        "topics": scorer.topic_accuracy(split.test),
        "test": summarize(predictions.outcomes),
    }
    save(folder, plan.classes, scorer, split, predictions, metrics)
    (folder / REPORT).write_text(run_page(metrics, names, predictions, split.test), "utf-8")


def prepare(model: str, data: Data, **options: Any) -> dict[str, Any]:
    """Fill the cache, so that `train` with the same options starts training at once."""
    chosen = Options(**options)
    plan = Plan.make(model, data, chosen)
    with Monitor(chosen.progress) as monitor, plan.backend(monitor) as backend:
        plan.prepare(backend)
    return plan.describe()
