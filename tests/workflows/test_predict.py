import json
import os

import pyarrow.parquet as pq
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus import writer
from tests.servers import assert_same_verdict


def test_every_cascade_is_written_once_and_in_order_though_a_worker_dies(
    shared_ray, idmo_run, records, tmp_path, monkeypatch
):
    from rumorray.workflows import predict

    monkeypatch.setattr(writer, "SHARD_CASCADES", 7)
    corpus, marker = rumorray.read(records[:31]), tmp_path / "died"

    def score_or_die_once(scorer, explain, share, shard):
        if shard.path.name.endswith("2.parquet") and not marker.exists():
            marker.touch()
            os._exit(1)
        return list(scorer.predict(shard.read(), explain, share))

    monkeypatch.setattr(predict, "_score", score_or_die_once)
    done = rumorray.predict(idmo_run, corpus, tmp_path / "scores.parquet")
    rows = pq.read_table(tmp_path / "scores.parquet").to_pylist()
    for row, expected in zip(rows, idmo_run.predict(records[:31]), strict=True):
        assert_same_verdict(row, expected)
    assert marker.exists()
    assert sum(done["triage"].values()) == 31


def test_explanations_and_claims_are_columns_of_json(cli, svm_run, records, jsonl, tmp_path):
    rumorray.Claims(tmp_path / "claims").add(records[0]["text"], "false")
    arguments = ["predict", svm_run.folder, jsonl(records[:5]), "--explain"]
    arguments += ["--claims", tmp_path / "claims"]
    status, out, _ = cli(*arguments, "--local", "--out", tmp_path / "scores.parquet")
    assert (status, out[:14]) == (0, "5 cascades are")
    rows = pq.read_table(tmp_path / "scores.parquet").to_pylist()
    for row, printed in zip(rows, json.loads(cli(*arguments, "--json")[1]), strict=True):
        for name in ("explanation", "matched_claim"):
            row[name] = row[name] and json.loads(row[name])
        assert row == printed
    assert rows[0]["matched_claim"]["verdict"] == "false"


def test_an_earlier_file_is_kept_unless_overwritten(svm_run, records, tmp_path):
    (out := tmp_path / "scores.parquet").write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        rumorray.predict(svm_run, records[:3], out, local=True)
    assert out.read_text() == "mine"
    rumorray.predict(svm_run, records[:3], out, local=True, overwrite=True)
    assert pq.read_metadata(out).num_rows == 3
