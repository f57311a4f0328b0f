"""A run: everything that one training made, as data in one folder."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import yaml
from pydantic import BaseModel
from safetensors import SafetensorError

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.labels import Classes
from rumorray.corpus.readers import Data, tables_of
from rumorray.corpus.splits import Split
from rumorray.errors import UserError
from rumorray.models.catalog import find_model
from rumorray.ragged import Bools
from rumorray.runs.predictions import PREDICTIONS, Predictions
from rumorray.runs.registry import Registry
from rumorray.runs.seen import describe_split, were_seen
from rumorray.scoring.calibration import Calibration
from rumorray.scoring.known.store import Claims
from rumorray.scoring.scorer import Prediction, Scorer
from rumorray.scoring.stop import StopRule
from rumorray.settings import read_settings
from rumorray.storage.formats import read_manifest, read_table
from rumorray.storage.places import Location, Place, absolute, fetched, names_in, place

FORMAT_VERSION = 1
MANIFEST = "run.json"
REPORT = "report.html"
SWEEP, WINNER = "sweep.json", "winner"  # in the folder that `tune` writes
_FILES = {MANIFEST, REPORT, PREDICTIONS, "config.yaml", "metrics.json", "split.parquet"}
_ENTRIES = _FILES | {"detector", "tensorboard"}


class RunManifest(BaseModel):
    """What run.json holds."""

    format_version: int = FORMAT_VERSION
    model: str
    seed: int
    classes: Classes
    calibration: Calibration | None
    stop: StopRule
    rumor_share: float
    hidden: list[str]


@dataclass(frozen=True)
class Run:
    """A trained detector, ready to score."""

    folder: Place
    classes: Classes
    scorer: Scorer

    def __repr__(self) -> str:
        return f"Run({self.scorer.model!r}, {str(self.folder)!r})"

    @property
    def metrics(self) -> dict[str, Any]:
        """What the training measured, with its figures on the test split under `test`."""
        metrics: dict[str, Any] = json.loads((self.folder / "metrics.json").read_bytes())
        return metrics

    def predict(self, records: Data, **options: Any) -> list[Prediction]:
        """A prediction for each record, or each cascade of a corpus or a path, in their order.

        The options are those of `stream`.
        """
        return list(self.stream(records, **options))

    def stream(
        self,
        records: Data,
        *,
        explain: bool = False,
        claims: Claims | Location | None = None,
        rumor_share: float | None = None,
        timezone: str | None = None,
    ) -> Iterator[Prediction]:
        """As `predict`, but holding only one shard at a time.

        `claims` is a store of fact-checks, and `rumor_share` the share of rumors to be expected.
        """
        store = claims if claims is None or isinstance(claims, Claims) else Claims(claims)
        for cascades in tables_of(records, timezone):
            predictions = self.scorer.predict(cascades, explain, rumor_share)
            yield from predictions if store is None else store.check(cascades, predictions)

    def has_seen(self, corpus: Corpus) -> Bools:
        """Which cascades this run trained or validated on."""
        return were_seen(corpus, read_table(self.folder / "split.parquet"))


def load(run: Location) -> Run:
    """Open a run, a registry's current one or a sweep's winner. It needs no Ray and no pickle."""
    run, folder = place(run), absolute(run)
    if Registry(folder).exists():
        run = folder = Registry(folder).current()
    elif (folder / SWEEP).is_file():
        if not is_run(folder / WINNER):
            raise UserError(f"The sweep {run} has no winner. If it was stopped, run it again.")
        run = folder = folder / WINNER
    if not is_run(folder):
        what = "is not a run" if folder.exists() else "does not exist"
        raise UserError(f"{run} {what}. RUN is the folder that `rumorray train --out` wrote.")
    manifest = read_manifest(folder / MANIFEST, RunManifest, FORMAT_VERSION)
    model, names = find_model(manifest.model), manifest.classes.names
    try:
        settings = model.settings_type.resolve(read_settings(folder / "config.yaml"))
        with fetched(folder / "detector") as learnt:
            detector = model(settings, len(names), manifest.seed).load(learnt)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"{run} is damaged ({error}). Copy the whole run again.") from None
    detector.hidden = manifest.hidden
    scorer = Scorer(
        manifest.model, names, detector, manifest.calibration, manifest.stop, manifest.rumor_share
    )
    return Run(folder, manifest.classes, scorer)


def load_working(folder: Location) -> Run:
    """The run, once it has shown that it loads and scores."""
    run = load(folder)
    [trial] = run.predict([{"text": "试 trial", "reposts": [{"text": "试 trial"}]}])
    if not 0 <= trial["probability"] <= 1:
        raise UserError(f"{folder} is damaged: it gives no probability. Copy the whole run again.")
    return run


def names_a_run(folder: Place) -> bool:
    """Whether the folder is of a kind that `load` opens."""
    return is_run(folder) or Registry(folder).exists() or (folder / SWEEP).is_file()


def is_run(folder: Place) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "detector").is_dir()


def is_only_a_run(folder: Place) -> bool:
    """Whether deleting the folder would lose nothing that a user put there."""
    return is_run(folder) and set(names_in(folder)) <= _ENTRIES


def save(
    folder: Path,
    classes: Classes,
    scorer: Scorer,
    split: Split,
    predictions: Predictions,
    metrics: dict[str, Any],
) -> None:
    """Write a run into an empty folder."""
    detector = scorer.detector
    (folder / "detector").mkdir()
    detector.save(folder / "detector")
    manifest = RunManifest(
        model=scorer.model,
        seed=detector.seed,
        classes=classes,
        calibration=scorer.calibration,
        stop=scorer.stop,
        rumor_share=scorer.rumor_share,
        hidden=detector.hidden,
    )
    config = detector.settings.model_dump(mode="json")
    for name, text in {
        MANIFEST: manifest.model_dump_json(indent=1),
        "config.yaml": yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        "metrics.json": json.dumps(metrics, indent=1, ensure_ascii=False),
    }.items():
        (folder / name).write_text(text, "utf-8")

    pq.write_table(describe_split(split), folder / "split.parquet")
    pq.write_table(predictions.to_table(classes.names), folder / PREDICTIONS)
