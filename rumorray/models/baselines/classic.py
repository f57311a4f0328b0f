"""Naive Bayes, a tree, a forest and a perceptron, on the same terms as the SVM."""

import warnings
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from rumorray.models.baselines.tfidf import (
    Arrays,
    Labelled,
    TfidfDetector,
    TfidfSettings,
    best_of,
    for_each_class,
)
from rumorray.ragged import Floats, offsets_of
from rumorray.settings import Space, default


class TreeSettings(TfidfSettings):
    max_features: int = default(TfidfSettings, "max_features", 20_000)

    def space(self) -> Space:
        return {"max_features": {"low": 500, "high": 50_000, "log": True}}


class ForestSettings(TreeSettings):
    trees: int = Field(200, ge=1, le=10_000)
    """Trees in the forest."""

    def space(self) -> Space:
        return super().space() | {"trees": [100, 200, 500]}


class MlpSettings(TreeSettings):
    hidden: int = Field(100, ge=1, le=8192)
    """Units of the hidden layer."""
    epochs: int = Field(10, ge=1)
    """Passes over the training split."""

    def space(self) -> Space:
        return super().space() | {"hidden": [32, 100, 256], "epochs": [5, 10, 20]}


class NaiveBayes(TfidfDetector[TfidfSettings]):
    """Baseline: multinomial Naive Bayes on the source's terms."""

    settings_type = TfidfSettings

    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays:
        from sklearn.naive_bayes import MultinomialNB

        tried = (MultinomialNB(alpha=alpha) for alpha in (0.1, 0.03, 0.01, 0.3, 1))
        best = best_of(tried, seen, held_out)
        return {"weights": best.feature_log_prob_.T, "bias": best.class_log_prior_}


class DecisionTree(TfidfDetector[TreeSettings]):
    """Baseline: one decision tree on the source's terms."""

    settings_type = TreeSettings

    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays:
        from sklearn.tree import DecisionTreeClassifier

        tried = (
            DecisionTreeClassifier(min_samples_leaf=least, random_state=self.seed)
            for least in (5, 2, 1, 10)
        )
        return _flatten([best_of(tried, seen, held_out)])

    def logits(self, features: csr_array) -> Floats:
        return _walk(self.arrays, features)


class RandomForest(TfidfDetector[ForestSettings]):
    """Baseline: a random forest on the source's terms."""

    settings_type = ForestSettings

    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(self.settings.trees, random_state=self.seed, n_jobs=-1)
        return _flatten(forest.fit(*seen).estimators_)

    def logits(self, features: csr_array) -> Floats:
        return _walk(self.arrays, features)


class Mlp(TfidfDetector[MlpSettings]):
    """Baseline: a perceptron with one hidden layer on the source's terms."""

    settings_type = MlpSettings

    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        sizes = {"max_iter": self.settings.epochs, "batch_size": min(64, len(seen[1]))}
        tried = (
            MLPClassifier([self.settings.hidden], alpha=alpha, random_state=self.seed, **sizes)
            for alpha in (1e-3, 3e-2)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best = best_of(tried, (seen[0].astype(np.float32), seen[1]), held_out)
        weights, bias = for_each_class(best.coefs_[1], best.intercepts_[1])
        hidden = {"hidden_weights": best.coefs_[0], "hidden_bias": best.intercepts_[0]}
        return hidden | {"weights": weights, "bias": bias}

    def logits(self, features: csr_array) -> Floats:
        hidden = features.astype(np.float32) @ self.arrays["hidden_weights"]
        return super().logits(np.maximum(hidden + self.arrays["hidden_bias"], 0).astype(float))


def _flatten(estimators: list[Any]) -> Arrays:
    """Every tree's nodes end to end. A leaf's term is negative."""
    trees = [estimator.tree_ for estimator in estimators]
    roots = offsets_of(np.array([tree.node_count for tree in trees]))[:-1]
    children = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
    return {
        "roots": roots,
        "children": np.vstack([own + root for own, root in zip(children, roots, strict=True)]),
        "terms": np.concatenate([tree.feature for tree in trees]),
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.vstack([tree.value[:, 0] for tree in trees]),
    }


def _walk(trees: Arrays, features: csr_array) -> Floats:
    """The log of the mean of the leaves' class shares, kept off zero."""
    roots, values = trees["roots"], features.astype(np.float32)  # as scikit-learn compares them
    nodes = np.tile(roots, features.shape[0])
    walking = np.arange(len(nodes))
    while len(walking := walking[trees["terms"][nodes[walking]] >= 0]):
        at = nodes[walking]
        above = values[walking // len(roots), trees["terms"][at]] > trees["thresholds"][at]
        nodes[walking] = trees["children"][at, above.astype(int)]
    return np.asarray(np.log(0.01 + trees["shares"][nodes.reshape(-1, len(roots))].mean(axis=1)))
