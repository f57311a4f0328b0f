"""Keeping a training's checkpoints until its run is written, so that it can be taken up again."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rumorray.engine.monitor import Monitor
from rumorray.storage.cache import cache_path
from rumorray.storage.digests import digest
from rumorray.storage.formats import begin_or_resume
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Place, remove
from rumorray.storage.publishing import discard_partial
from rumorray.workflows.plan import Plan, Undertaking

FORMAT_VERSION = 1


class Training(Undertaking):
    """What must be the same for a checkpoint to be of use."""

    format_version: int = FORMAT_VERSION
    model: str
    placement: str


@contextmanager
def checkpoints_for(plan: Plan, out: Place, resume: bool, monitor: Monitor) -> Iterator[Place]:
    """A folder of the cache that belongs to `out`, and is removed if the block ends well."""
    folder = cache_path("checkpoints", digest(str(out.resolve())))
    manifest, undertaking = folder / "training.json", plan.undertaking()
    # Each worker of ZeRO has a part of the checkpoint, so their number cannot change.
    is_zero = undertaking.settings.get("strategy", "ddp") != "ddp"
    workers = f"{plan.placement.workers} workers" if is_zero else "Ray"
    placement = "local" if plan.placement.local else workers
    training = Training(model=plan.model, placement=placement, **dict(undertaking))
    with exclusively(
        folder, waiting=partial(monitor.say, f"Waiting for another training of {out}…")
    ):
        if not resume:
            remove(folder)
        elif not manifest.is_file():
            monitor.say(f"No training of {out} was interrupted, so this one starts afresh.")
        discard_partial(out)
        remedy = "Give the options that it had, or drop --resume to start afresh."
        begin_or_resume(manifest, training, FORMAT_VERSION, remedy)
        yield folder
        remove(folder)
