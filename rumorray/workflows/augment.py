"""Showing what CEDA does to texts, and to the training split of a corpus."""

import csv
from collections.abc import Sequence
from typing import Any

import numpy as np

from rumorray.corpus.readers import Data
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.models.mtl.balance import Balanced, balance
from rumorray.models.mtl.settings import MtlSettings
from rumorray.models.segmenting import segment_sources
from rumorray.spreadsheet import inert
from rumorray.storage.places import Location, Place, place
from rumorray.storage.publishing import publish, require_vacant
from rumorray.text.augment import Augmenter
from rumorray.text.segment import join_words, segment
from rumorray.text.synonyms import write_table
from rumorray.workflows.plan import Options, Plan

_COLUMNS = ("label", "operation", "original", "copy")


def augment(
    data: Data | None = None,
    texts: Sequence[str] = (),
    out: Location | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Each operation's copy of each text, and the copies that `ceda-mtl` would train on.

    `out` is a folder for the extended table and for all the copies. The options are those of
    `train`, and with the same ones the copies are the same.
    """
    chosen, folder = Options(**options), place(out) if out else None
    if data is None and (folder or not texts):
        raise UserError("--out needs DATA." if folder else "Give DATA, --text or both.")
    if folder:
        require_vacant(folder)
    settings = chosen.resolve(MtlSettings)
    augmenter = Augmenter(settings.augment, *settings.augment.read_files())
    result: dict[str, Any] = {"classes": {}, "examples": []}
    if data is not None:
        plan = Plan.make("ceda-mtl", data, chosen)
        with Monitor(chosen.progress) as monitor, plan.backend(monitor) as backend:
            own = segment_sources(plan.split.train.shards, settings.text.segmenter, backend)
            balanced = balance(own, settings.augment, settings.text, chosen.seed, backend)
        augmenter, result = balanced.augmenter, _describe(plan, balanced, folder)

    rng, examples = np.random.default_rng(chosen.seed), []
    for text in [texts] if isinstance(texts, str) else texts:
        words = segment(text, settings.text.segmenter)
        for operation in settings.augment.possible:
            copy = join_words(augmenter.apply(operation, words, rng))
            examples.append({"operation": operation, "original": join_words(words), "copy": copy})
    return result | {
        "examples": examples or result["examples"],
        "table_words": len(augmenter.table),
        "thesaurus_words": len(augmenter.thesaurus),
    }


def _describe(plan: Plan, balanced: Balanced, out: Place | None) -> dict[str, Any]:
    names = plan.classes.names
    rows = [
        (
            names[label],
            row["operation"],
            *(join_words(row[key].split()) for key in ("original", "source")),
        )
        for shard in balanced.copies
        for label, row in zip(shard.labels, shard.read().to_pylist(), strict=True)
    ]
    if out:
        with publish(out) as folder:
            if balanced.augmenter.table:
                write_table(balanced.augmenter.table, folder / "synonyms.txt")
            with (folder / "copies.csv").open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows([_COLUMNS, *(map(inert, row) for row in rows)])
    posts = np.bincount(plan.split.train.labels, minlength=len(names)).tolist()
    shown = rows[: len(balanced.augmenter.settings.possible)]
    return plan.describe() | {
        "classes": {
            name: {"posts": count, "copies": sum(row[0] == name for row in rows)}
            for name, count in zip(names, posts, strict=True)
        },
        "examples": [dict(zip(_COLUMNS, row, strict=True)) for row in shown],
    }
