"""Maximum entropy over the source's most telling words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator
from scipy.sparse import csr_array, eye_array, hstack, vstack
from scipy.special import softmax

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.readers import read_beside, require_apart
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.models.backend import Backend
from rumorray.models.contract import (
    Explanation,
    OneProcessSettings,
    weighed_words,
)
from rumorray.models.parts import load_part, save_part
from rumorray.models.prefix import PrefixDetector
from rumorray.models.segmenting import source_words
from rumorray.ragged import Bools, Floats, Ints
from rumorray.settings import File, Space
from rumorray.text.segment import Segmenter, split_all
from rumorray.text.vocabulary import count_matrix, hold_known_word

# GIS's step is one over the largest sum of a post's features, so one post that repeats a word
# a thousand times would stall it.
_MOST_COUNT = 5


class MaxentSettings(OneProcessSettings):
    features: int = Field(200, ge=1, le=100_000)
    """Words kept, by χ²."""
    function: Literal["improved", "original"] = "improved"
    """`original` counts the words that lean to rumors. `improved` also counts those that do not."""
    smoothing: float = Field(1, ge=0)
    """Added to the count of every word in every class."""
    iterations: int = Field(10_000, ge=1)
    """The most steps of generalised iterative scaling."""
    denials: File | None = None
    """A table of denials of rumors, which join the training split as benign posts."""
    denials_column: str | None = None
    """The column that holds a denial's text, if it has none of the usual names."""
    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.denials_column and not self.denials:
            raise ValueError("denials_column needs a file in denials")
        return self

    def read_denials(self) -> Corpus | None:
        columns = {"text": self.denials_column, "id": ""} if self.denials_column else {}
        return read_beside("denials", self.denials, columns) if self.denials else None

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.read_denials()

    def space(self) -> Space:
        return {
            "features": {"low": 50, "high": 3200, "log": True},
            "function": ["improved", "original"],
            "smoothing": {"low": 0.1, "high": 5.0, "log": True},
        }


@dataclass(frozen=True)
class _Fitted:
    words: list[str]
    weights: Floats  # [words + 1, classes]; the last row is each class's own

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}


class Maxent(PrefixDetector[MaxentSettings]):
    """Maximum entropy over the source's 200 most telling words, fitted by iterative scaling."""

    settings_type = MaxentSettings
    needs = ("text",)

    fitted: _Fitted

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        settings = self.settings
        posts, labels = source_words(train, settings.segmenter, backend), train.labels
        if denials := settings.read_denials():
            require_apart("denials", denials, validation)
            texts = {tuple(words) for words in source_words(denials, settings.segmenter, backend)}
            posts += sorted(map(list, filter(None, texts)))
            self.remark(f"{len(posts) - len(labels):,} denials train as benign posts.", backend)
            labels = np.append(labels, np.zeros(len(posts) - len(labels), np.int64))
        backend.announce("Scaling")
        words = _select(posts, labels, settings)
        features = _features(posts, {word: at for at, word in enumerate(words)})
        # Smoothing is one more post for each word and class, which holds that word alone.
        alone = hstack([eye_array(len(words)), np.ones((len(words), 1))])
        smoothing = np.full((len(words), self.classes), settings.smoothing)
        targets = np.vstack([np.eye(self.classes)[labels], smoothing])
        weights = scale_iteratively(vstack([features, alone], "csr"), targets, settings.iterations)
        self.fitted = _Fitted(words, weights)

    def score(self, prefixes: pa.Table) -> Floats:
        return np.asarray(_features(self._words(prefixes), self.fitted.ids) @ self.fitted.weights)

    def knows(self, sources: pa.Table) -> Bools:
        return hold_known_word(self._words(sources), self.fitted.ids)

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """What each word adds to the log odds of the likeliest rumor class."""
        explanations, ids, weights = [], self.fitted.ids, self.fitted.weights
        for words, logits in zip(self._words(cascades), self.score(cascades), strict=True):
            odds = weights[:, 1 + logits[1:].argmax()] - weights[:, 0]
            uses = Counter(words)
            parts = (
                odds[ids[word]] * min(1, _MOST_COUNT / uses[word]) if word in ids else 0
                for word in words
            )
            explanations.append(weighed_words(words, parts))
        return explanations

    def save(self, folder: Path) -> None:
        save_part(self.fitted, folder, "maxent")

    def load(self, folder: Path) -> Self:
        self.fitted = load_part(_Fitted, folder, "maxent")
        return self

    def _words(self, sources: pa.Table) -> list[list[str]]:
        return split_all(column(sources, "text"), self.settings.segmenter)


def scale_iteratively(features: csr_array, targets: Floats, iterations: int) -> Floats:
    """Generalised iterative scaling: weights [features, classes] of greatest likelihood.

    `targets` [posts, classes] says how often each post was seen in each class. No correction
    feature is needed (Curran and Clark 2003).
    """
    by_feature, seen = csr_array(features.T), targets.sum(axis=1)
    # Without smoothing a word may never stand in a class, and its weight there has no bound.
    observed = np.log(np.maximum(by_feature @ targets, 1e-9))
    step, weights = 1 / features.sum(axis=1).max(), np.zeros(observed.shape)
    for _ in range(iterations):
        logits = (features @ weights).T.copy()  # NumPy is slow along a short last axis
        gap = observed - np.log(by_feature @ (seen * softmax(logits, axis=0)).T)
        weights += step * gap
        if np.abs(gap).max() < 1e-5:
            break
    return weights


def _select(posts: list[list[str]], labels: Ints, settings: MaxentSettings) -> list[str]:
    from sklearn.feature_selection import chi2

    words = sorted({word for post in posts for word in post})
    if not words:
        raise UserError("No training source has any text, and maxent reads nothing else.")
    holds = count_matrix(posts, {word: at for at, word in enumerate(words)}).sign()
    ranked = np.argsort(-chi2(holds, labels)[0], kind="stable")
    if settings.function == "original":
        leans = holds[labels > 0].mean(axis=0) > holds[labels == 0].mean(axis=0)
        ranked = ranked[leans[ranked]]
    return [words[at] for at in ranked[: settings.features]]


def _features(posts: list[list[str]], ids: dict[str, int]) -> csr_array:
    counts = count_matrix(posts, ids).minimum(_MOST_COUNT)
    return csr_array(hstack([counts, np.ones((len(posts), 1))]))
