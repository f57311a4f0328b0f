"""Linear models of one kind of evidence, and their scores on cascades that they did not see."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from rumorray.corpus.corpus import Corpus
from rumorray.ragged import Bools, Floats, Ints

Model = TypeVar("Model")

FOLDS = 5


@dataclass(frozen=True)
class Lesson:
    """The training cascades' classes, and the folds that keep a claim's repeats together."""

    labels: Ints
    classes: int
    folds: Ints
    seed: int

    @classmethod
    def of(cls, train: Corpus, classes: int, seed: int) -> Self:
        from rumorray.corpus.claims import wording_groups

        groups = wording_groups(train)
        if np.bincount(groups).max() > len(groups) / 2:  # all alike: no claim can be held out
            groups = np.arange(len(groups))
        shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)
        return cls(train.labels, classes, shuffled[groups] % FOLDS, seed)

    def cross_fit(
        self, fit: Callable[[Bools], Model], score: Callable[[Model], Floats]
    ) -> tuple[Model, Floats]:
        """A model of all cascades, and each one's score by a model of the other folds.

        Scores on cascades that a model has seen would make the stack trust it too much.
        """
        model = fit(np.ones(len(self.labels), bool))
        scores = score(model)
        for held in (self.folds == fold for fold in np.unique(self.folds)):
            scores[held] = score(fit(~held))[held]
        return model, scores


def fit_margins(features: Any, labels: Ints, lesson: Lesson, c: float) -> tuple[Floats, Floats]:
    """Weights [features, margins] and biases of SVMs for each class against the rest.

    Two classes need one margin. A class that these rows lack has a margin of zero.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    targets = range(1, 2) if lesson.classes == 2 else range(lesson.classes)
    weights, bias = np.zeros((features.shape[1], len(targets))), np.zeros(len(targets))
    for margin, target in enumerate(targets):
        if features.shape[1] and 0 < (labels == target).sum() < len(labels):
            svm = LinearSVC(
                C=c, class_weight="balanced", dual=True, tol=0.01, random_state=lesson.seed
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm.fit(features, labels == target)
            weights[:, margin], bias[margin] = svm.coef_[0], svm.intercept_[0]
    return weights, bias


@dataclass(frozen=True)
class Bag:
    """An SVM on a bag of terms, each scaled, at unit length.

    Its margins are `Σ weights / √Σ squares + bias`: two sums, to which a new term only adds.
    """

    weights: Floats  # [terms, margins], with the scale in them
    squares: Floats  # [terms], of the scale
    bias: Floats

    @classmethod
    def fit(
        cls, bags: list[csr_array], rows: Bools, lesson: Lesson, c: float, least: int, lean: bool
    ) -> Self:
        """From each cascade's bag at several lengths, the longest last.

        The scale is the IDF, or zero for a term of fewer than `least` cascades. With `lean` it
        grows with how far the term leans to one class (Wang and Manning's NB-SVM).
        """
        labels, holds = lesson.labels[rows], bags[-1][rows] > 0
        by_class = holds.T @ np.eye(lesson.classes)[labels]  # [terms, classes]
        total = by_class.sum(axis=1)
        scale = inverse_frequency(total, len(labels)) * (total >= least)
        if lean and scale.any():
            inside, outside = by_class + 1, total[:, None] - by_class + 1
            shares = [counts / counts[scale > 0].sum(axis=0) for counts in (inside, outside)]
            scale *= np.sqrt(np.abs(np.log(shares[0] / shares[1])).max(axis=1))
        features, kept = at_unit_length(vstack([bag[rows] for bag in bags], "csr"), scale)
        weights, bias = fit_margins(features[kept], np.tile(labels, len(bags))[kept], lesson, c)
        return cls(weights * scale[:, None], scale**2, bias)

    def score(self, bags: csr_array) -> Floats:
        """[bags, margins + 1]"""
        return self.from_sums(bags @ self.weights, bags.power(2) @ self.squares)

    def from_sums(self, weights: Floats, squares: Floats) -> Floats:
        """The margins, and how much they rest on. A bag without a known term leans nowhere."""
        length = np.sqrt(squares)[:, None]
        margins = np.where(length > 0, weights / np.maximum(length, 1e-9) + self.bias, 0)
        return np.hstack([margins, np.log1p(length**2 / 50)])


def inverse_frequency(frequency: Floats | int, cascades: int) -> Floats:
    return np.asarray(1 + np.log((1 + cascades) / (1 + frequency)))


def at_unit_length(bags: csr_array, scale: Floats) -> tuple[csr_array, Bools]:
    """Scaled rows of length one, and which of them are not empty."""
    scaled = csr_array(bags, dtype=np.float64, copy=True)
    scaled.data *= scale[scaled.indices]
    scaled.eliminate_zeros()
    sizes = np.diff(scaled.indptr)
    scaled.data /= np.repeat(np.sqrt(scaled.power(2).sum(axis=1)), sizes)
    # liblinear takes no wider indexes.
    scaled.indices, scaled.indptr = scaled.indices.astype(np.int32), scaled.indptr.astype(np.int32)
    return scaled, sizes > 0
