"""Scoring a corpus of any size into a Parquet file."""

import json
from collections import Counter
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.corpus.corpus import Shard
from rumorray.corpus.readers import Data, read
from rumorray.engine.monitor import Monitor
from rumorray.engine.placement import Placement
from rumorray.errors import UserError
from rumorray.runs.folder import Run, load
from rumorray.scoring.known.store import Claims
from rumorray.scoring.scorer import Prediction, Scorer
from rumorray.storage.places import Location, absolute
from rumorray.storage.publishing import publish_file


def predict(
    run: Run | Location,
    data: Data,
    out: Location,
    *,
    explain: bool = False,
    claims: Location | None = None,
    rumor_share: float | None = None,
    overwrite: bool = False,
    local: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Write a row for each cascade, in their order, and count them by triage.

    Workers score, and only this process writes. So a shard that is scored again after a worker's
    death still appears once. The options are those of `Run.predict`.
    """
    target, run = absolute(out), run if isinstance(run, Run) else load(run)
    if target.suffix.lower() != ".parquet":
        raise UserError("The name of --out must end in .parquet.")
    # A trial finds a bad option before Ray starts, and shows which fields there will be.
    [trial] = run.predict([{"text": "试"}], explain=explain, claims=claims, rumor_share=rumor_share)
    schema, store = _schema(run.classes.names, trial), Claims(claims) if claims else None
    score, triage = partial(_score, run.scorer, explain, rumor_share), Counter[str]()
    with publish_file(target, overwrite) as staging, Monitor(progress) as monitor:
        corpus = read(data)
        with (
            Placement(local=local).backend(monitor, corpus.folder) as backend,
            pq.ParquetWriter(staging, schema, compression="zstd") as writer,
        ):
            scored = backend.map_shards(score, corpus.shards, "Scoring")
            for shard, predictions in zip(corpus.shards, scored, strict=True):
                if store is not None:
                    predictions = list(store.check(shard.read(["text"]), predictions))
                triage.update(prediction["triage"] for prediction in predictions)
                writer.write_table(_table(predictions, schema))
    return {
        "file": str(target),
        "model": run.scorer.model,
        "corpus": corpus.identity(),
        "triage": {band: triage[band] for band in ("warn", "uncertain", "track")},
    }


def _score(
    scorer: Scorer, explain: bool, rumor_share: float | None, shard: Shard
) -> list[Prediction]:
    return list(scorer.predict(shard.read(), explain, rumor_share))


def _schema(classes: list[str], like: Prediction) -> pa.Schema:
    """Every field that is not typed here is text."""
    decision = {"label": pa.string(), "after_reposts": pa.int64(), "time": pa.string()}
    typed = {
        "probability": pa.float64(),
        "probabilities": pa.struct(dict.fromkeys(classes, pa.float64())),
        "reposts_seen": pa.int64(),
        "decision": pa.struct(decision),
    }
    return pa.schema({name: typed.get(name, pa.string()) for name in like})


def _table(predictions: list[Prediction], schema: pa.Schema) -> pa.Table:
    def cell(value: Any, kind: pa.DataType) -> Any:
        fits = kind != pa.string() or isinstance(value, str | None)
        return value if fits else json.dumps(value, ensure_ascii=False)

    columns = [[cell(one.get(field.name), field.type) for one in predictions] for field in schema]
    return pa.table(columns, schema=schema)
