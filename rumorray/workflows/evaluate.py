"""A run's figures on labelled cascades that it has not seen."""

from collections.abc import Mapping
from typing import Any

from rumorray.corpus.labels import Classes, tidy
from rumorray.corpus.readers import Data, read
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.metrics.summary import summarize
from rumorray.runs.folder import Run, load
from rumorray.storage.places import Location


def evaluate(
    run: Run | Location,
    data: Data,
    *,
    labels: Mapping[str, str] | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """The metrics, leaving out cascades that the run trained or validated on.

    `labels` adds to the renaming that the run was trained with.
    """
    run = run if isinstance(run, Run) else load(run)
    corpus = read(data)
    classes = Classes(names=run.classes.names, mapping=run.classes.mapping | tidy(labels or {}))
    labelled = classes.apply(corpus)
    if not len(labelled):
        raise UserError(f"{corpus.name} has no labelled cascade. To score it, use `predict`.")
    unseen = labelled.select(~run.has_seen(labelled))
    if not len(unseen):
        raise UserError(
            f"The run trained or validated on all {len(labelled):,} labelled cascades of "
            f"{corpus.name}, so they cannot test it. Give it other data."
        )
    with Monitor(progress) as monitor:
        figures = summarize(run.scorer.outcomes(unseen, LocalBackend(monitor)))
    return figures | {
        "model": run.scorer.model,
        "calibrated": run.scorer.calibration is not None,
        "corpus": corpus.identity_with(labelled),
        "left_out": len(labelled) - len(unseen),
    }
