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
        (["hoax", "satire"], {}, r"which one is benign. Labels: 'hoax' \(10\), 'satire' \(10\)"),
        (["true", "false", "unverified"], {}, "which one is benign"),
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


@pytest.mark.parametrize(
    "words", [("Real", "FAKE"), ("非谣言", "谣言"), ("not rumour", "fake news")]
)
def test_usual_words_are_understood(words):
    corpus = labelled(*words)
    assert Classes.fit(corpus, {}, None).apply(corpus).labels.tolist() == [0] * 10 + [1] * 10


@pytest.mark.parametrize(
    "codes", [(0, 1), (True, False), ("T", "F"), ("yes", "no"), ("real", "fake", "1")]
)
def test_numbers_booleans_and_letters_are_never_guessed(codes):
    last = str(codes[-1]).lower()
    with pytest.raises(UserError, match=rf"(?s){last}: 10 cascades, such as 'x'.*--label VALUE="):
        Classes.fit(labelled(*codes), {}, None)
    mapping = {str(code): name for code, name in zip(codes, ["real", "fake", "drop"], strict=False)}
    assert Classes.fit(labelled(*codes), mapping, None).names == ["non-rumor", "rumor"]


def test_verdicts_on_rumors_stay_classes_of_their_own():
    names = ["non-rumor", "false", "true", "unverified"]
    assert Classes.fit(labelled(*names), {}, None).names == names
