import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import rumorray
from rumorray import UserError
from rumorray.models.maxent import scale_iteratively
from rumorray.runs.predictions import Predictions

POSTS = [
    {"id": f"{label}{at}", "text": f"{words} item{at}", "label": label}
    for at in range(60)
    for label, words in {"rumor": "garlic cures flu", "non-rumor": "clinic treats flu"}.items()
]


@pytest.mark.parametrize("classes", [2, 3])
def test_iterative_scaling_agrees_with_logistic_regression(classes):
    rng = np.random.default_rng(classes)
    features = np.hstack([rng.poisson(0.4, (400, 8)), np.ones((400, 1))])
    labels = (
        features @ rng.normal(size=(9, classes)) / 2 + rng.gumbel(size=(400, classes))
    ).argmax(1)
    weights = scale_iteratively(csr_array(features), np.eye(classes)[labels], 20_000)
    regression = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-9, max_iter=5000)
    expected = regression.fit(features, labels).predict_proba(features)
    assert softmax(features @ weights, axis=1) == pytest.approx(expected, abs=1e-3)


def train(out, **settings):
    settings = {"features": 4, "iterations": 300} | settings
    return rumorray.train("maxent", POSTS, out, local=True, split="random", settings=settings)


def test_the_improved_function_also_counts_the_benign_words(tmp_path):
    improved, original = (
        train(tmp_path / "a"),
        train(tmp_path / "b", function="original", features=2),
    )
    assert set(improved.scorer.detector.fitted.words) == {"garlic", "cures", "clinic", "treats"}
    assert set(original.scorer.detector.fitted.words) == {"garlic", "cures"}
    [words] = improved.predict({"text": "garlic flu clinic"}, explain=True)
    assert np.sign([word["weight"] for word in words["explanation"]["words"]]).tolist() == [
        1,
        0,
        -1,
    ]


def test_each_triage_band_has_its_accuracy(svm_run, corpus):
    test_ids = set(Predictions.load(svm_run.folder).ids)
    tested = [record for record in corpus if record["id"] in test_ids]
    pairs = list(zip(svm_run.predict(tested), tested, strict=True))
    for band, figures in svm_run.metrics["triage"].items():
        right = [one["label"] == record["label"] for one, record in pairs if one["triage"] == band]
        assert figures == {"cascades": len(right), "accuracy": np.mean(right) if right else None}


def test_denials_teach_that_quoting_a_rumor_is_not_spreading_it(tmp_path, write):
    rows = [f"{at},debunked garlic cures flu case{at}" for at in range(40)]
    table = write({"denials.csv": "\n".join(["id,verdict_text", *rows])}) / "denials.csv"
    with pytest.raises(UserError, match="In denials"):
        train(tmp_path / "refused", denials=table, denials_column="absent")
    taught = train(tmp_path / "a", features=5, denials=table, denials_column="verdict_text")
    texts = [{"text": "debunked garlic cures flu"}, {"text": "garlic cures flu"}]
    assert [one["label"] for one in taught.predict(texts)] == ["non-rumor", "rumor"]
    assert [one["label"] for one in train(tmp_path / "b").predict(texts)] == ["rumor", "rumor"]
    assert taught.metrics["remarks"] == ["40 denials train as benign posts."]
