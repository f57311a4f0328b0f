"""A detector on the TF-IDF of the source's terms."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import Field
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.models.contract import Explanation, OneProcessSettings
from rumorray.models.occlusion import by_occlusion
from rumorray.models.prefix import PrefixDetector
from rumorray.models.segmenting import source_words
from rumorray.ragged import Bools, Floats, Ints
from rumorray.settings import Space
from rumorray.text.segment import Segmenter, split_all
from rumorray.text.vocabulary import Vocabulary, count_matrix

Arrays = dict[str, np.ndarray]
Labelled = tuple[Any, Ints]  # features and classes


class TfidfSettings(OneProcessSettings):
    max_features: int = Field(500_000, ge=1)
    """The most terms known."""
    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""

    def space(self) -> Space:
        return {"max_features": {"low": 1000, "high": 500_000, "log": True}}


Config = TypeVar("Config", bound=TfidfSettings)


class TfidfDetector(PrefixDetector[Config]):
    """scikit-learn fits it. It is kept as plain arrays, which any later version can read."""

    needs = ("text",)

    terms: Vocabulary
    arrays: Arrays

    @abstractmethod
    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays: ...

    def logits(self, features: csr_array) -> Floats:
        return np.asarray(features @ self.arrays["weights"] + self.arrays["bias"])

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        posts, others = (
            source_words(part, self.settings.segmenter, backend) for part in (train, validation)
        )
        backend.announce("Fitting")
        counts = Counter(term for words in posts for term in dict(terms_of(words)))
        if not counts:
            raise UserError("No training source has any text, and this model reads nothing else.")
        terms, frequency = zip(*counts.most_common(self.settings.max_features), strict=True)
        self.terms = Vocabulary(list(terms), 1 + np.log((1 + len(posts)) / np.add(1, frequency)))
        learnt = self.learn(
            (self.features(posts), train.labels), (self.features(others), validation.labels)
        )
        self.arrays = {name: np.ascontiguousarray(values) for name, values in learnt.items()}

    def score(self, prefixes: pa.Table) -> Floats:
        return self.logits(self.features(self.words(prefixes)))

    def knows(self, sources: pa.Table) -> Bools:
        return self.terms.knows(self.words(sources))

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        return by_occlusion(self.score, cascades, self.settings.segmenter)

    def save(self, folder: Path) -> None:
        self.terms.save(folder / "terms.parquet")
        save_file(self.arrays, folder / "model.safetensors")

    def load(self, folder: Path) -> Self:
        self.terms = Vocabulary.load(folder / "terms.parquet")
        self.arrays = load_file(folder / "model.safetensors")
        return self

    def words(self, sources: pa.Table) -> list[list[str]]:
        return split_all(column(sources, "text"), self.settings.segmenter)

    def features(self, posts: list[list[str]]) -> csr_array:
        """Sublinear TF × IDF at unit length, as [posts, terms]."""
        terms = [[term for term, _ in terms_of(words)] for words in posts]
        matrix = count_matrix(terms, self.terms.ids)
        matrix.data = (1 + np.log(matrix.data)) * self.terms.idf[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix


def best_of(estimators: Iterable[Any], seen: Labelled, held_out: Labelled) -> Any:
    """Fit each, and give the best by macro-F1 on validation; of equals, the first."""
    from sklearn.metrics import f1_score

    def quality(fitted: Any) -> float:
        return float(f1_score(held_out[1], fitted.predict(held_out[0]), average="macro"))

    return max((estimator.fit(*seen) for estimator in estimators), key=quality)


def for_each_class(weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """Weights [inputs, classes] and biases. For two classes scikit-learn gives class 1's alone."""
    if len(bias) > 1:
        return weights, bias
    return np.hstack([-weights, weights]) / 2, np.append(-bias, bias) / 2


def terms_of(words: list[str]) -> list[tuple[str, list[int]]]:
    """Words, word pairs and the characters of Chinese words, each with the words that it is in."""
    terms = [(word, [at]) for at, word in enumerate(words)]
    terms += [(f"{one} {two}", [at, at + 1]) for at, (one, two) in enumerate(pairwise(words))]
    for at, word in enumerate(words):
        if len(word) > 1 and "\u4e00" <= word[0] <= "\u9fff":
            terms += [(character, [at]) for character in word]
    return terms
