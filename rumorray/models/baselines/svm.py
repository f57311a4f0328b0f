"""A linear SVM on the TF-IDF of the source."""

from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.models.contract import DetectorSettings, Explanation, weighed_words
from rumorray.models.prefix import PrefixDetector
from rumorray.ragged import Bools, Floats
from rumorray.settings import as_several
from rumorray.text.segment import Segmenter, segment_all
from rumorray.text.vocabulary import Vocabulary


class SvmSettings(DetectorSettings):
    c: tuple[Annotated[float, Field(gt=0)], ...] = Field((1, 0.3, 3, 10), min_length=1)
    """Values of C to try. The best macro-F1 on validation wins, and of equals the first."""
    max_features: int = Field(500_000, ge=1)
    """The most terms known."""
    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""

    _several = field_validator("c", mode="before")(as_several)


class Svm(PrefixDetector[SvmSettings]):
    """Baseline: a linear SVM on the TF-IDF of the source's words, word pairs and characters."""

    settings_type = SvmSettings
    needs = ("text",)

    terms: Vocabulary
    weights: Floats  # [terms, classes]
    bias: Floats  # [classes]

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        from sklearn.metrics import f1_score
        from sklearn.svm import LinearSVC

        segment = partial(_segment_shard, self.settings.segmenter)
        parts = backend.map_shards(segment, [*train.shards, *validation.shards], "Segmenting")
        posts = [words for part in parts for words in part]
        backend.announce("Fitting the SVM")
        self._fit_terms(posts[: len(train)])
        features = self._features(posts)
        seen, held_out = features[: len(train)], features[len(train) :]

        def quality(svm: LinearSVC) -> float:
            return float(f1_score(validation.labels, svm.predict(held_out), average="macro"))

        unfitted = partial(LinearSVC, class_weight="balanced", random_state=self.seed)
        best = max((unfitted(C=c).fit(seen, train.labels) for c in self.settings.c), key=quality)
        weights, bias = best.coef_, best.intercept_
        if self.classes == 2:  # scikit-learn then gives one margin, that of class 1
            weights, bias = np.vstack([-weights, weights]) / 2, np.append(-bias, bias) / 2
        self.weights, self.bias = np.ascontiguousarray(weights.T), bias

    def score(self, prefixes: pa.Table) -> Floats:
        logits: Floats = self._features(self._words(prefixes)) @ self.weights + self.bias
        return logits

    def knows(self, sources: pa.Table) -> Bools:
        return self.terms.knows(self._words(sources))

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """Each word's part of the margin against the benign class; a term's is shared out."""
        posts = self._words(cascades)
        explanations: list[Explanation] = []
        for words, logits in zip(posts, self.score(cascades), strict=True):
            row = self._features([words])
            towards = self.weights[row.indices, 1 + logits[1:].argmax()]
            margins = row.data * (towards - self.weights[row.indices, 0])
            parts = dict(
                zip((self.terms.words[term] for term in row.indices), margins, strict=True)
            )
            found = _terms(words)
            uses = Counter(term for term, _ in found)
            weights = np.zeros(len(words))
            for term, positions in found:
                weights[positions] += parts.get(term, 0) / uses[term] / len(positions)
            explanations.append(weighed_words(words, weights))
        return explanations

    def save(self, folder: Path) -> None:
        self.terms.save(folder / "terms.parquet")
        save_file({"weights": self.weights, "bias": self.bias}, folder / "svm.safetensors")

    def load(self, folder: Path) -> Self:
        self.terms = Vocabulary.load(folder / "terms.parquet")
        tensors = load_file(folder / "svm.safetensors")
        self.weights, self.bias = tensors["weights"], tensors["bias"]
        return self

    def _words(self, sources: pa.Table) -> list[list[str]]:
        return _segment(self.settings.segmenter, sources)

    def _fit_terms(self, posts: list[list[str]]) -> None:
        counts = Counter(term for words in posts for term in dict(_terms(words)))
        if not counts:
            raise UserError("No training source has any text, and svm reads nothing else.")
        terms, frequency = zip(*counts.most_common(self.settings.max_features), strict=True)
        self.terms = Vocabulary(list(terms), 1 + np.log((1 + len(posts)) / np.add(1, frequency)))

    def _features(self, posts: list[list[str]]) -> csr_array:
        """Sublinear TF × IDF at unit length, as [posts, terms]."""
        ids = self.terms.ids
        known = [[ids[term] for term, _ in _terms(words) if term in ids] for words in posts]
        rows = np.repeat(np.arange(len(posts), dtype=np.int32), [len(terms) for terms in known])
        columns = np.array([term for terms in known for term in terms], np.int32)
        matrix = csr_array((np.ones(len(rows)), (rows, columns)), (len(posts), len(ids)))
        matrix.data = (1 + np.log(matrix.data)) * self.terms.idf[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix


def _terms(words: list[str]) -> list[tuple[str, list[int]]]:
    """Words, word pairs and the characters of Chinese words, each with the words that it is in."""
    terms = [(word, [at]) for at, word in enumerate(words)]
    terms += [(f"{one} {two}", [at, at + 1]) for at, (one, two) in enumerate(pairwise(words))]
    for at, word in enumerate(words):
        if len(word) > 1 and "\u4e00" <= word[0] <= "\u9fff":
            terms += [(character, [at]) for character in word]
    return terms


def _segment(segmenter: Segmenter, sources: pa.Table) -> list[list[str]]:
    return [post.split() for post in segment_all(column(sources, "text"), segmenter).to_pylist()]


def _segment_shard(segmenter: Segmenter, shard: Shard) -> list[list[str]]:
    return _segment(segmenter, shard.read(["text"]))
