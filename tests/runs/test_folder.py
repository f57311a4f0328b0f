import json
import shutil

import pyarrow.parquet as pq
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rumorray
from rumorray import UserError
from tests.sizes import SMALL


@pytest.fixture
def copy(idmo_run, tmp_path):
    return shutil.copytree(idmo_run.folder, tmp_path / "copy")


def test_a_run_holds_data_and_no_path_of_this_machine(idmo_run, tmp_path_factory):
    files = [path for path in idmo_run.folder.rglob("*.*") if path.parent.name != "tensorboard"]
    assert {path.suffix for path in files} == {
        ".json",
        ".yaml",
        ".html",
        ".parquet",
        ".safetensors",
    }
    assert not any(bytes(tmp_path_factory.getbasetemp()) in path.read_bytes() for path in files)


def test_its_config_trains_the_same_run_again(idmo_run, corpus, tmp_path):
    config = idmo_run.folder / "config.yaml"
    again = rumorray.train("idmo-sa", corpus, tmp_path / "again", local=True, config=config)
    assert again.metrics["test"] == idmo_run.metrics["test"]


def test_it_lists_the_part_of_every_cascade(idmo_run, records):
    split = pq.read_table(idmo_run.folder / "split.parquet").to_pydict()
    assert sorted(split["id"]) == sorted(record["id"] for record in records)
    assert split["part"].count("test") == idmo_run.metrics["test"]["cascades"]


def test_tensorboard_reads_its_logs(idmo_run):
    logs = EventAccumulator(str(idmo_run.folder / "tensorboard")).Reload()
    logged = [event.value for event in logs.Scalars("loss/validation")]
    assert logged == pytest.approx([one["validation_loss"] for one in idmo_run.metrics["epochs"]])
    assert len(logs.Scalars("lambda/earliness")) > SMALL["epochs"]


def test_a_later_format_is_refused(copy):
    manifest = json.loads((copy / "run.json").read_text())
    (copy / "run.json").write_text(json.dumps(manifest | {"format_version": 2}))
    with pytest.raises(UserError, match="Upgrade rumorray"):
        rumorray.load(copy)


@pytest.mark.parametrize(
    "name", ["run.json", "detector/network.safetensors", "detector/vocabulary.parquet"]
)
def test_a_cut_file_is_called_damaged(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:50])
    with pytest.raises(UserError, match="damaged"):
        rumorray.load(copy)


def test_predictions_come_in_input_order_from_records_and_from_a_corpus(idmo_run, corpus, records):
    forwards, backwards = idmo_run.predict(corpus), idmo_run.predict(records[::-1])[::-1]
    assert [one["id"] for one in forwards] == [record["id"] for record in records]
    scores = [[one["probability"] for one in way] for way in (forwards, backwards)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    assert idmo_run.predict([]) == []


def test_a_bad_record_is_named_by_its_position(idmo_run):
    with pytest.raises(UserError, match="Record 2: text"):
        idmo_run.predict([{"text": "x"}, {}])


def test_attention_is_shown_on_the_sources_words(idmo_run):
    [prediction] = idmo_run.predict({"text": "震惊！Hospital zzzz 疫苗"}, explain=True)
    words = prediction["explanation"]["words"]
    assert [one["word"] for one in words] == ["震惊", "!", "hospital", "疫苗"]
    assert all(0 < one["weight"] < 1 for one in words)


def test_the_svms_word_weights_add_up_to_its_margin(svm_run):
    record = {"text": "紧急扩散 shocking shocking bridge"}
    words = svm_run.predict(record, explain=True)[0]["explanation"]["words"]
    svm = svm_run.scorer.detector
    [(benign, rumor)] = svm.score(rumorray.read([record]).read()) - svm.arrays["bias"]
    assert sum(one["weight"] for one in words) == pytest.approx(rumor - benign)


def test_fields_that_scoring_had_to_ignore_are_named(svm_run):
    with pytest.warns(UserWarning, match="unknown field 'replies'"):
        svm_run.predict({"text": "x", "replies": []})


def test_reposts_do_not_move_a_model_that_reads_none(svm_run):
    alone, spread = svm_run.predict([{"text": "bank", "reposts": ["x"] * n} for n in (0, 50)])
    assert alone["probability"] == spread["probability"]
