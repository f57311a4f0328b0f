"""From data to a run: split, fit, calibrate, test and save."""

import os
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from rumorray import __version__
from rumorray.corpus.readers import Data
from rumorray.engine.monitor import Monitor
from rumorray.metrics.summary import summarize
from rumorray.runs.folder import Run, is_only_a_run, load, save
from rumorray.scoring.scorer import Scorer
from rumorray.storage import publish, require_vacant
from rumorray.training.progress import Epoch
from rumorray.workflows.plan import Options, Plan


def train(
    model: str, data: Data, out: str | os.PathLike[str], *, overwrite: bool = False, **options: Any
) -> Run:
    """Train a model and write the run to `out`, whole or not at all.

    `overwrite` replaces an earlier run once the new one is complete. The options are those of
    the command: split, seed, workers, gpu, local, config, settings, labels, benign, timezone,
    skip_broken and progress.
    """
    began, out, chosen = time.perf_counter(), Path(out).expanduser(), Options(**options)
    replace = overwrite and is_only_a_run(out)
    if not replace:
        require_vacant(
            out, "Choose another --out. --overwrite replaces a folder that is only a run."
        )
    plan = Plan.make(model, data, chosen)
    split, names = plan.split, plan.classes.names

    with (
        publish(out, replace) as folder,
        Monitor(chosen.progress, folder / "tensorboard") as monitor,
        plan.placement.backend(monitor) as backend,
    ):
        plan.detector.fit(split.train, split.validation, backend)
        scorer = Scorer.fit(model, names, plan.detector, split.validation, backend)
        test = summarize(scorer.outcomes(split.test, backend))
        metrics = plan.describe() | {
            "rumorray": __version__,
            "workers": chosen.workers,
            "seconds": round(time.perf_counter() - began, 1),
            "calibrated": scorer.calibration is not None,
            "thresholds": dict(zip(names, scorer.stop.thresholds, strict=True)),
            "epochs": [_describe_epoch(epoch) for epoch in monitor.epochs],
            "test": test,
        }
        save(Run(folder, plan.classes, scorer), split, metrics)
    return load(out)


def prepare(model: str, data: Data, **options: Any) -> dict[str, Any]:
    """Fill the cache, so that `train` with the same options starts training at once."""
    chosen = Options(**options)
    plan = Plan.make(model, data, chosen)
    with Monitor(chosen.progress) as monitor, plan.placement.backend(monitor) as backend:
        plan.detector.prepare(plan.split.train, plan.split.validation, backend)
    return plan.describe()


def _describe_epoch(epoch: Epoch) -> dict[str, Any]:
    return {
        "seconds": round(epoch.seconds, 2),
        "validation_loss": epoch.validation_loss,
        "losses": {name: fmean(values) for name, values in epoch.losses.items()},
        "lambda": {name: fmean(values) for name, values in epoch.weights.items()},
    }
