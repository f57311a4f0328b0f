import pytest

import rumorray
from rumorray import UserError


def test_on_its_own_corpus_a_run_is_measured_on_its_test_split_alone(idmo_run, corpus):
    figures, test = rumorray.evaluate(idmo_run.folder, corpus), idmo_run.metrics["test"]
    assert {name: figures[name] for name in test} == test
    assert figures["left_out"] == len(corpus) - test["cascades"]


@pytest.mark.parametrize(
    "change",
    [
        lambda record: {"id": f"new-{record['id']}"},
        lambda record: {"time": None, "text": f" {record['text'].upper()} "},
        lambda record: {"text": record["text"][:-3]},
        lambda record: {"id": None, "time": None},
    ],
)
def test_seen_cascades_are_known_again_after_an_export_has_changed_them(svm_run, records, change):
    figures = rumorray.evaluate(svm_run, [record | change(record) for record in records])
    assert figures["cascades"] == svm_run.metrics["test"]["cascades"]


def test_other_cascades_under_the_same_ids_are_not_left_out(svm_run, records):
    others = [record | {"text": f"other {at}", "time": None} for at, record in enumerate(records)]
    assert rumorray.evaluate(svm_run, others)["left_out"] == 0


def test_unlabelled_cascades_are_counted_and_unknown_labels_refused(svm_run):
    records = [{"text": "a", "label": "hoax"}, {"text": "b"}]
    with pytest.raises(UserError, match="'hoax' is none of the classes"):
        rumorray.evaluate(svm_run, records)
    figures = rumorray.evaluate(svm_run, records, labels={"hoax": "rumor"})
    assert (figures["cascades"], figures["corpus"]["unlabelled"]) == (1, 1)


def test_data_that_cannot_test_the_run_is_refused(svm_run, corpus):
    with pytest.raises(UserError, match="no labelled cascade"):
        rumorray.evaluate(svm_run, [{"text": "a"}])
    with pytest.raises(UserError, match="trained or validated on all"):
        rumorray.evaluate(svm_run, corpus.select(svm_run.has_seen(corpus)))
