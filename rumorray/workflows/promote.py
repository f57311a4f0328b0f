"""Making a run the current one of a registry, and going back to an earlier one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.readers import Data, read
from rumorray.errors import UserError
from rumorray.runs.folder import Run, load, load_working
from rumorray.runs.registry import Registry
from rumorray.storage.places import Location, absolute, is_within
from rumorray.workflows.evaluate import evaluate


def promote(
    run: Run | Location,
    registry: Location,
    *,
    data: Data | None = None,
    labels: Mapping[str, str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Copy a run into a registry and make it current. Gives what `versions` gives.

    With `data`, a run is refused if its macro-F1 is below the current one's on the cascades that
    neither has trained or validated on, unless `force`.
    """
    place, new = _registry(registry), load_working(run.folder if isinstance(run, Run) else run)
    if is_within(place.folder, new.folder):
        raise UserError(f"--registry {place.folder} lies in the run itself. Choose another.")
    corpus = None if data is None else read(data)
    with place.changing() as manifest:
        check = None
        if corpus is not None and manifest.served:
            check = _check(new, load(place.current()), corpus, labels or {}, force)
        version = place.add(new.folder, new.scorer.model, check)
        manifest.versions.append(version)
        manifest.served.append(version.number)
    return versions(registry)


def rollback(registry: Location, to: int | None = None) -> dict[str, Any]:
    """Make the version that was current before this one current again, or else version `to`."""
    place = _registry(registry)
    place.read()
    with place.changing() as manifest:
        numbers = [version.number for version in manifest.versions]
        if to is None and len(manifest.served) < 2:
            raise UserError("No version was current before this one. Name one with --to.")
        if to is not None and to not in numbers:
            raise UserError(f"There is no version {to}. There are {', '.join(map(str, numbers))}.")
        if to is None:
            manifest.served.pop()
        elif to != manifest.served[-1]:
            manifest.served.append(to)
        load_working(place.run_of(manifest.served[-1]))
    return versions(registry)


def versions(registry: Location) -> dict[str, Any]:
    """The `current` version's number, and all `versions`, oldest first."""
    manifest = _registry(registry).read()
    listed = [version.model_dump(mode="json") for version in manifest.versions]
    return {"current": manifest.served[-1], "versions": listed}


def _registry(folder: Location) -> Registry:
    return Registry(absolute(folder))


def _check(
    new: Run, current: Run, corpus: Corpus, labels: Mapping[str, str], force: bool
) -> dict[str, Any] | None:
    if new.classes.names != current.classes.names:
        if force:
            return None
        raise UserError(
            f"The run's classes ({', '.join(new.classes.names)}) are not the current one's "
            f"({', '.join(current.classes.names)}), so they cannot be compared. Pass --force."
        )
    unseen = corpus.select(np.logical_not(new.has_seen(corpus) | current.has_seen(corpus)))
    if not len(unseen):
        raise UserError(
            f"One run or the other trained or validated on every cascade of {corpus.name}. "
            "Give other --data."
        )
    # Both read the labels as the new run does, so that they are tested on the same cascades.
    labelled = Run(current.folder, new.classes, current.scorer)
    ours, theirs = (evaluate(one, unseen, labels=labels, progress=False) for one in (new, labelled))
    if ours["macro_f1"] < theirs["macro_f1"] and not force:
        raise UserError(
            f"The run is worse than the current one: macro-F1 {ours['macro_f1']:.4f} against "
            f"{theirs['macro_f1']:.4f}, on {ours['cascades']:,} cascades that neither has seen. "
            "--force promotes it all the same."
        )
    figures = {"macro_f1": ours["macro_f1"], "macro_f1_before": theirs["macro_f1"]}
    return {"corpus": corpus.name, "cascades": ours["cascades"], **figures}
