"""Several models on the same folds and seeds. Each training is an ordinary run."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from rumorray import __version__
from rumorray.corpus.labels import Classes
from rumorray.corpus.readers import Data, read
from rumorray.corpus.splits import SplitKind, split_folds
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.engine.placement import Placement
from rumorray.errors import UserError
from rumorray.models.backend import Failure
from rumorray.models.catalog import find_model
from rumorray.reports.pages import comparison_page
from rumorray.reports.tables import as_csv, as_latex, as_markdown
from rumorray.runs.folder import REPORT, is_run
from rumorray.runs.predictions import PREDICTIONS, Predictions
from rumorray.settings import read_settings
from rumorray.storage.formats import begin_or_resume
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Location, Place, absolute
from rumorray.storage.publishing import (
    discard_partial,
    publish,
    publish_file,
    replace_text,
    require_vacant,
)
from rumorray.workflows.audit import quick_findings
from rumorray.workflows.plan import Options, Plan
from rumorray.workflows.standings import standings
from rumorray.workflows.train import write_run
from rumorray.workflows.variants import Variant, resolve_variants

FORMAT_VERSION = 1
MANIFEST = "comparison.json"


class ComparisonManifest(BaseModel):
    """What every run in the folder shares. Models and seeds may be added later."""

    format_version: int = FORMAT_VERSION
    corpus: str
    classes: list[str]
    labels: dict[str, str]
    split: SplitKind
    folds: int


@dataclass(frozen=True)
class Cell:
    """One training. Calling it does the work, in whichever process that is."""

    variant: Variant
    fold: int
    plan: Plan
    findings: list[dict[str, Any]]
    out: Place  # the comparison's folder

    @property
    def folder(self) -> Place:
        name = f"seed{self.plan.detector.seed}-fold{self.fold}"
        return self.out / "runs" / self.variant.name / name

    def __call__(self) -> None:
        with publish(self.folder) as folder, Monitor(logs=folder / "tensorboard") as monitor:
            backend = LocalBackend(monitor, self.plan.placement.gpu)
            write_run(self.plan, self.findings, backend, monitor, folder, time.perf_counter())


def compare(
    models: Sequence[str],
    data: Data,
    out: Location,
    *,
    split: SplitKind = "claim",
    folds: int | None = None,
    seeds: int = 1,
    config: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    benign: str | None = None,
    gpu: bool = False,
    local: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train whatever `out` still lacks, and write its tables, report and predictions.

    Each of `models` is MODEL or NAME=MODEL. A model that fails is listed as such, and the others
    are still compared. Gives what results.json holds.
    """
    Options(split=split)
    if seeds < 1 or (folds is not None and folds < 1):
        raise UserError("--seeds and --folds must be at least 1.")
    out, placement = absolute(out), Placement(1, gpu, local)
    variants = resolve_variants(
        [models] if isinstance(models, str) else models, config, settings or {}
    )
    for variant in variants:
        variant.settings.check(local=True, gpu=False)
    if not (out / MANIFEST).is_file():
        require_vacant(out)

    with exclusively(out), Monitor(progress) as monitor:
        monitor.announce("Reading, splitting and auditing")
        corpus = read(data)
        classes = Classes.fit(corpus, labels or {}, benign)
        labelled, names = classes.apply(corpus), classes.names
        by_seed = [split_folds(labelled, split, seed, names, folds) for seed in range(seeds)]
        findings = quick_findings(labelled, names, by_seed[0])
        cells = []
        for variant in variants:
            for seed, splits in enumerate(by_seed):
                for fold, parts in enumerate(splits):
                    detector = find_model(variant.model)(variant.settings, len(names), seed)
                    plan = Plan(
                        variant.model, detector, corpus, classes, labelled, parts, placement
                    )
                    cells.append(Cell(variant, fold, plan, findings, out))
        for cell in cells:
            try:
                cell.plan.detector.check_corpus(cell.plan.split.train)
            except UserError as error:
                raise UserError(f"{cell.variant.name}: {error}") from None
        manifest = ComparisonManifest(
            corpus=corpus.checksum,
            classes=names,
            labels=classes.mapping,
            split=split,
            folds=len(by_seed[0]),
        )
        begin_or_resume(out / MANIFEST, manifest, FORMAT_VERSION)
        return complete(cells, monitor)


def complete(cells: list[Cell], monitor: Monitor) -> dict[str, Any]:
    """Train the cells that their folder lacks, and write its tables, report and predictions."""
    out, plan = cells[0].out, cells[-1].plan
    for cell in cells:
        discard_partial(cell.folder)
    failures = dict(_train([cell for cell in cells if not _done(cell)], plan.placement, monitor))
    if len(failures) == len({cell.variant.name for cell in cells}):
        listed = "".join(f"\n  {name}: {message}" for name, message in failures.items())
        raise UserError(f"No model finished; {out / 'runs'} has the tracebacks.{listed}")
    monitor.announce("Writing the report")
    folds = len({cell.fold for cell in cells})
    about = {
        "rumorray": __version__,
        "corpus": plan.describe()["corpus"],
        "classes": plan.classes.names,
        "split": {"kind": plan.split.kind, "folds": folds, "unplaced": plan.split.unplaced},
        "seeds": len({cell.plan.detector.seed for cell in cells}),
        "audit": cells[0].findings,
    }
    return _write_results(out, about, cells, failures)


def _done(cell: Cell) -> bool:
    if not is_run(cell.folder):
        return False
    metrics, variant = json.loads((cell.folder / "metrics.json").read_bytes()), cell.variant
    if (
        metrics["model"] != variant.model
        or metrics["split"]["checksum"] != cell.plan.split.checksum
        or read_settings(cell.folder / "config.yaml") != variant.settings.model_dump(mode="json")
    ):
        raise UserError(
            f"{cell.folder.parent} was trained with another model, split or settings. Give this "
            f"variant a new name, as in NAME={variant.model}, or delete that folder."
        )
    return True


def _train(cells: list[Cell], placement: Placement, monitor: Monitor) -> Iterator[tuple[str, str]]:
    """Gives the name of each variant that fails, and why."""
    if not cells:
        return
    out = cells[0].out
    shared = cells[0].plan.corpus.folder, out if out.exists() else out.parent
    with placement.backend(monitor, *shared) as backend:
        ended = backend.run_each(cells, "Training")
        for count, (position, result) in enumerate(ended, 1):
            cell = cells[position]
            name, log = cell.variant.name, cell.folder.parent / f"{cell.folder.name}.log"
            outcome = "failed" if isinstance(result, Failure) else "done"
            monitor.say(f"{count} of {len(cells)}: {name} {cell.folder.name} {outcome}")
            log.unlink(missing_ok=True)
            if isinstance(result, Failure):
                replace_text(log, result.traceback)
                yield name, result.message


def _write_results(
    out: Place, about: dict[str, Any], cells: list[Cell], failures: dict[str, str]
) -> dict[str, Any]:
    runs: dict[str, list[tuple[dict[str, Any], Predictions]]] = {}
    tables = []
    for cell in cells:
        if (name := cell.variant.name) not in failures:
            metrics = json.loads((cell.folder / "metrics.json").read_bytes()) | {"fold": cell.fold}
            predictions = Predictions.load(cell.folder)
            runs.setdefault(name, []).append((metrics, predictions))
            table = predictions.to_table(about["classes"])
            for key, value in {"fold": cell.fold, "seed": metrics["seed"], "model": name}.items():
                table = table.add_column(0, key, pa.repeat(value, len(table)))
            tables.append(table)
    labelled = cells[0].plan.labelled
    splits = [cell.plan.split for cell in cells if cell.variant is cells[0].variant]
    rows = standings(runs, labelled, splits)
    changed = {cell.variant.name: cell.variant.settings for cell in cells}
    for row in rows:
        if row["name"] in changed:
            row["settings"] = changed[row["name"]].model_dump(mode="json", exclude_defaults=True)
    results = about | {"best": rows[0]["name"], "models": rows, "failures": failures}

    with publish_file(out / PREDICTIONS, replace=True) as staging:
        pq.write_table(pa.concat_tables(tables), staging)
    for file, text in {
        "results.json": json.dumps(results, indent=1, ensure_ascii=False),
        "table.csv": as_csv(results),
        "table.md": as_markdown(results),
        "table.tex": as_latex(results),
        REPORT: comparison_page(results, runs, labelled),
    }.items():
        replace_text(out / file, text)
    return results
