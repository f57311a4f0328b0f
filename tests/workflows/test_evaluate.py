import pytest

import rumorray
from rumorray import UserError


def test_on_its_own_corpus_a_run_is_measured_on_its_test_split_alone(idmo_run, corpus):
    figures, test = rumorray.evaluate(idmo_run.folder, corpus), idmo_run.metrics["test"]
    assert {name: figures[name] for name in test} == test
    assert figures["left_out"] == len(corpus) - test["cascades"]


def test_seen_cascades_are_known_by_their_content_and_not_by_their_ids(svm_run, records):
    renamed = [record | {"id": f"new-{at}"} for at, record in enumerate(records)]
    assert rumorray.evaluate(svm_run, renamed)["cascades"] == svm_run.metrics["test"]["cascades"]
    untimed = [record | {"time": None} for record in records]
    assert rumorray.evaluate(svm_run, untimed)["cascades"] == svm_run.metrics["test"]["cascades"]
    others = [record | {"text": f"other {at}", "time": None} for at, record in enumerate(records)]
    assert rumorray.evaluate(svm_run, others)["left_out"] == 0


def test_unlabelled_cascades_are_counted_and_unknown_labels_refused(svm_run):
    records = [{"text": "a", "label": "fake"}, {"text": "b"}]
    with pytest.raises(UserError, match="'fake' is none of the classes"):
        rumorray.evaluate(svm_run, records)
    figures = rumorray.evaluate(svm_run, records, labels={"fake": "rumor"})
    assert (figures["cascades"], figures["corpus"]["unlabelled"]) == (1, 1)


def test_data_that_cannot_test_the_run_is_refused(svm_run, corpus):
    with pytest.raises(UserError, match="no labelled cascade"):
        rumorray.evaluate(svm_run, [{"text": "a"}])
    with pytest.raises(UserError, match="trained or validated on all"):
        rumorray.evaluate(svm_run, corpus.select(svm_run.has_seen(corpus)))
