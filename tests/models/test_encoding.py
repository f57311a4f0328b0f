import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.engine.local import LocalBackend
from rumorray.models.encoding import TextSettings, prepare_text


def test_words_of_validation_stay_unknown_whatever_the_cache_holds():
    corpus = rumorray.read([{"text": text} for text in ["dam broke", "rain fell"] * 3])
    dam = np.array([True, False] * 3)
    for train, words in ((dam, ["broke", "dam"]), (~dam, ["fell", "rain"])):
        parts = corpus.select(train), corpus.select(~train)
        assert (
            prepare_text(*parts, TextSettings(), 0, LocalBackend()).encoder.vocabulary.words
            == words
        )


def test_a_users_vectors_are_used_and_kept_in_the_run(corpus, tmp_path):
    file = tmp_path / "vectors.txt"
    file.write_text("3 2\nhospital 1 0\n医院 1 0\nbank 0 1\n", "utf-8")
    settings = {"text.vectors.file": file, "epochs": 1, "hidden": 8}
    rumorray.train("idmo", corpus, tmp_path / "run", local=True, settings=settings)
    file.unlink()
    encoder = rumorray.load(tmp_path / "run").scorer.detector.encoder
    english, chinese = (encoder.vectors[encoder.vocabulary.ids[w]] for w in ("hospital", "医院"))
    assert english.tolist() == chinese.tolist()
    assert len(english) == 2


@pytest.mark.parametrize("model", ["idmo-sa", "svm"])
def test_a_corpus_without_text_is_refused(tmp_path, model):
    records = [{"text": "", "label": label} for label in ["rumor", "non-rumor"] * 10]
    with pytest.raises(UserError, match="text"):
        rumorray.train(model, records, tmp_path / "run", local=True)
    assert list(tmp_path.iterdir()) == []
