import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.labels import Classes


def labelled(*labels):
    return rumorray.read([{"text": "x", "label": label} for label in labels for _ in range(10)])


def test_the_benign_class_is_first_and_unlabelled_cascades_are_in_none():
    corpus = labelled("Rumour", "hoax", None, "Non_Rumor")
    classes = Classes.fit(corpus, {}, None)
    assert classes.names == ["non-rumor", "hoax", "rumor"]
    assert classes.apply(corpus).labels.tolist() == [2] * 10 + [1] * 10 + [0] * 10


def test_labels_can_be_renamed_dropped_and_named_benign():
    corpus = labelled(0, 1, 2)
    classes = Classes.fit(corpus, {"0": "false", "1": "true", "2": "drop"}, "true")
    assert classes.names == ["true", "false"]
    assert classes.apply(corpus).labels.tolist() == [1] * 10 + [0] * 10


@pytest.mark.parametrize(
    ("labels", "mapping", "reason"),
    [
        (["rumor", None], {}, "at least two classes"),
        ([None], {}, "no labels"),
        ([0, 1], {}, r"which one is benign. Labels: '0' \(10\), '1' \(10\)"),
        (["rumor", "non-rumor"], {"fake": "rumor"}, "No cascade has the label 'fake'"),
    ],
)
def test_labels_that_cannot_be_learnt_are_refused(labels, mapping, reason):
    with pytest.raises(UserError, match=reason):
        Classes.fit(labelled(*labels), mapping, None)


def test_a_scarce_class_is_told_how_many_are_needed():
    corpus = rumorray.read([*labelled("non-rumor"), {"text": "y", "label": "rumor"}])
    with pytest.raises(UserError, match=r"at least 10 .*'rumor' \(1\)"):
        Classes.fit(corpus, {}, None)
