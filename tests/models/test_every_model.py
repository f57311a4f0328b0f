import json
from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
import pytest

import rumorray
from rumorray.models import catalog
from rumorray.models.contract import DetectorSettings
from rumorray.models.prefix import PrefixDetector
from rumorray.testing import check_detector
from tests.sizes import QUICK


@pytest.mark.parametrize("model", catalog.model_names())
def test_every_listed_model_obeys_the_rules(model, encoder):
    fine_tuning = {"encoder": str(encoder), "learning_rate": 0.01, "epochs": 5}
    check_detector(model, QUICK.get(model, fine_tuning if model == "bert" else {}))


class Tally(PrefixDetector):
    """Naive Bayes over the words of the prefix."""

    settings_type = DetectorSettings
    needs = ("text", "reposts.text")

    def fit(self, train, validation, backend):
        self.counts = {}
        for row, label in zip(self.training_rows(train), train.labels, strict=True):
            for word in self.words(row):
                self.counts.setdefault(word, [1] * self.classes)[label] += 1

    def training_rows(self, train):
        return train.read(self.needs).to_pylist()

    def words(self, row):
        return " ".join(post["text"] or "" for post in [row, *row["reposts"]]).split()

    def score(self, prefixes):
        even = [1] * self.classes
        rows = ([self.counts.get(w, even) for w in self.words(row)] for row in prefixes.to_pylist())
        return np.array([np.log([even, *counts]).mean(axis=0) for counts in rows])

    def explain(self, cascades):
        return [{} for _ in range(len(cascades))]

    def save(self, folder):
        (folder / "counts.json").write_text(json.dumps(self.counts))

    def load(self, folder):
        self.counts = json.loads((folder / "counts.json").read_text())
        return self


class Constant(Tally):
    def score(self, prefixes):
        return np.zeros((len(prefixes), self.classes))


class Clairvoyant(Tally):
    def advance(self, states, reposts, cuts):
        ends = [np.full_like(some, len(row)) for some, row in zip(cuts, reposts, strict=True)]
        return super().advance(states, reposts, ends)


class Sociable(Tally):
    def start(self, sources):
        self.company = len(sources)
        return super().start(sources)

    def score(self, prefixes):
        return super().score(prefixes) + self.company


class Pickler(Tally):
    def save(self, folder):
        (folder / "model.pkl").touch()


class Peeker(Tally):
    def fit(self, train, validation, backend):
        super().fit(train, validation, backend)
        everything = train.shards[0].read_whole(["text"])["text"].to_pylist()
        self.counts["city"][0] += sum(map(len, everything))


def test_a_model_that_only_scores_prefixes_obeys_the_rules():
    check_detector(Tally)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Constant, "separable corpus"),
        (Clairvoyant, "Later reposts"),
        (Sociable, "alone than in a batch"),
        (Pickler, "pkl"),
        (Peeker, "test split"),
    ],
)
def test_the_checker_catches_a_broken_rule(model, reason):
    with pytest.raises(AssertionError, match=reason):
        check_detector(model)


def test_an_entry_point_adds_a_model(corpus, tmp_path, monkeypatch):
    entry = EntryPoint("tally", f"{__name__}:Tally", catalog.GROUP)
    monkeypatch.setattr(catalog, "entry_points", lambda group: EntryPoints([entry]))
    assert rumorray.list_models()[-1]["summary"] == "Naive Bayes over the words of the prefix."
    run = rumorray.train("tally", corpus, tmp_path / "run", local=True)
    assert run.predict({"text": "x"})[0]["model"] == "tally"
