"""Train the cells of the published comparison that have no result file yet.

    python -m benchmarks.comparison CORPORA [--only 'ced-*/anytime'] [--jobs 2]

CORPORA holds imported corpora under the names below. A cell is one model on one corpus and split,
trained on one thread from an empty cache, in a process of its own. tables.py makes the tables.
"""

import argparse
import json
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

import rumorray
from rumorray.corpus.splits import SplitKind
from rumorray.models.catalog import model_names

RESULTS = Path(__file__).with_name("results") / "comparison"

_MAIN = ("anytime", "idmo-sa", "ced", "svm")
_WITHOUT_REPOST_TEXT = ("anytime", "svm")
_SOURCE_NETWORKS = ("ceda-mtl", "bert", "text-cnn", "dpcnn", "dc-cnn")
_TIMED_CASCADES = 200


@dataclass(frozen=True)
class Cell:
    corpus: str
    split: SplitKind
    folds: int
    model: str

    @property
    def name(self) -> str:
        return f"{self.corpus}-{self.split}-{self.folds}/{self.model}"

    @property
    def file(self) -> Path:
        return RESULTS / f"{self.name}.json"


def cells() -> list[Cell]:
    # The quick two stand beside the rest too, so that a table has them on the same cascades.
    rest = [name for name in model_names() if name not in ("idmo-sa", "ced")]
    lighter = [name for name in model_names() if name not in _SOURCE_NETWORKS]
    groups: list[tuple[str, SplitKind, int, Any]] = [
        ("ced", "random", 5, lighter),
        ("ced", "claim", 5, _MAIN),
        ("ced", "time", 1, _MAIN),
        ("pheme", "random", 5, _MAIN),
        ("pheme", "event", 5, _MAIN),
        ("twitter15", "random", 5, _WITHOUT_REPOST_TEXT),
        ("twitter16", "random", 5, _WITHOUT_REPOST_TEXT),
        ("rumoureval", "given", 1, _MAIN),
        ("weibo21", "given", 1, _WITHOUT_REPOST_TEXT),
        ("constraint", "given", 1, _WITHOUT_REPOST_TEXT),
        ("ced", "random", 1, (*_SOURCE_NETWORKS, "anytime", "svm")),
        ("ced", "claim", 1, rest),
        ("pheme", "random", 1, rest),
    ]
    return [
        Cell(name, split, folds, one) for name, split, folds, models in groups for one in models
    ]


def settings_of(cell: Cell, corpora: Path) -> dict[str, Any]:
    """The defaults, but for the further data that a model is meant to have."""
    if (cell.model, cell.corpus) == ("ceda-mtl", "ced"):
        return {
            "sentiment.data": corpora / "sentiment-zh",
            "augment.thesaurus": corpora / "thesaurus.tab",
        }
    return {"precision": "bf16"} if cell.model == "bert" else {}


def measure(cell: Cell, corpora: Path) -> str:
    """Times are the processor's, so that they hold while other cells run."""
    corpus, settings = rumorray.read(corpora / cell.corpus), settings_of(cell, corpora)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"], out = scratch, Path(scratch, "comparison")
        began = time.process_time()
        results = rumorray.compare(
            [cell.model],
            corpus,
            out,
            split=cell.split,
            folds=cell.folds,
            settings=settings,
            benign="true" if cell.corpus == "rumoureval" else None,
            local=True,
            progress=False,
        )
        seconds = (time.process_time() - began) / cell.folds
        run = rumorray.load(out / "runs" / cell.model / "seed0-fold0")
        some = corpus.select(np.random.default_rng(0).permutation(len(corpus)) < _TIMED_CASCADES)
        tables = [shard.read() for shard in some.shards]
        began = time.process_time()
        scored = sum(1 for table in tables for _ in run.scorer.predict(table))
        rate = scored / (time.process_time() - began)
    row, majority = results["models"]
    result = vars(cell) | {
        "rumorray": results["rumorray"],
        "checksum": results["corpus"]["checksum"],
        "settings": {name: getattr(value, "name", value) for name, value in settings.items()},
        "seconds_a_fold": round(seconds, 1),
        "cascades_a_second": round(rate, 1),
        "gib": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
        "majority": majority["test"]["accuracy"],
        "test": row["test"],
        "splits": [one["split"]["checksum"] for one in row["runs"]],
    }
    cell.file.parent.mkdir(parents=True, exist_ok=True)
    cell.file.write_text(json.dumps(result) + "\n")
    return f"{cell.name}: {row['test']['accuracy']:.3f}, {seconds:.0f} s a fold"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of cells' names")
    parser.add_argument("--jobs", type=int, default=1, help="cells at once")
    given = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    chosen = [cell for pattern in given.only for cell in cells() if fnmatch(cell.name, pattern)]
    missing = [cell for cell in dict.fromkeys(chosen) if not cell.file.exists()]
    with ProcessPoolExecutor(given.jobs, max_tasks_per_child=1) as pool:
        running = {cell: pool.submit(measure, cell, given.corpora.resolve()) for cell in missing}
        for cell, job in running.items():
            failed = job.exception()
            print(f"{cell.name} failed: {failed}" if failed else job.result(), flush=True)


if __name__ == "__main__":
    main()
