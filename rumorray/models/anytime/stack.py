"""Weighing the evidence: a logistic regression whose weights move with the log of the length."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Self

import numpy as np
from scipy.special import log_softmax

from rumorray.features.missing import filled_at_random
from rumorray.models.linear import Lesson
from rumorray.ragged import Bools, Floats, Ints

_LONG = 300  # reposts from which the weights stay put
_C, _SLOPE = 0.3, 1.5  # the second says how freely a weight may move with the length


@dataclass(frozen=True)
class Stack:
    mean: Floats
    deviation: Floats  # infinite for a feature that is left out
    bounds: Floats  # [2, features]: the least and the most that training had
    weights: Floats  # [2, features, classes]: at the source, and at _LONG reposts
    bias: Floats

    @classmethod
    def fit(
        cls, evidence: Floats, lengths: Ints, reached: Bools, used: Bools, lesson: Lesson
    ) -> Self:
        """From evidence [cascades, lengths, features], at the lengths that each cascade reached.

        Ends between those lengths are left out: they would tell that a cascade is over.
        """
        from sklearn.linear_model import LogisticRegression

        weights = _row_weights(reached, lesson)
        cascade, point = np.nonzero(weights)
        rows = _filled(evidence[cascade, point], point, np.random.default_rng(lesson.seed))
        known = np.ma.masked_invalid(rows)
        deviation = known.std(axis=0).filled(0)
        unfitted = cls(
            known.mean(axis=0).filled(0),
            np.where(used & (deviation > 1e-6), deviation, np.inf),
            np.stack([known.min(axis=0).filled(0), known.max(axis=0).filled(0)]),
            np.zeros(0),
            np.zeros(0),
        )
        scores, along = unfitted.standardised(rows), _along(lengths[point])
        fitted = LogisticRegression(C=_C, max_iter=1000).fit(
            np.hstack([scores, scores * _SLOPE * (along - 0.5)]),
            lesson.labels[cascade],
            weights[cascade, point],
        )
        found, bias = fitted.coef_.T, fitted.intercept_
        if lesson.classes == 2:  # scikit-learn then gives one logit, that of class 1
            found, bias = found * [-0.5, 0.5], bias * [-0.5, 0.5]
        middle, slope = np.split(found, 2)
        ends = np.stack([middle - _SLOPE * slope / 2, middle + _SLOPE * slope / 2])
        return replace(unfitted, weights=ends, bias=bias)

    @classmethod
    def fit_if_it_pays(
        cls,
        evidence: Floats,
        lengths: Ints,
        reached: Bools,
        used: Bools,
        doubted: Bools,
        lesson: Lesson,
    ) -> Self:
        """With the doubted features only if they gain more than their weights would by chance.

        That is Akaike's criterion.
        """
        weights = _row_weights(reached, lesson)
        cascade, point = np.nonzero(weights)

        def cost(features: Bools) -> tuple[float, Self]:
            stack = cls.fit(evidence, lengths, reached, features, lesson)
            logs = log_softmax(stack.logits(evidence[cascade, point], lengths[point]), axis=1)
            loss = -weights[cascade, point] @ logs[np.arange(len(logs)), lesson.labels[cascade]]
            return loss + 2 * (lesson.classes - 1) * features.sum(), stack

        return min(cost(used & ~doubted), cost(used), key=itemgetter(0))[1]

    def logits(self, evidence: Floats, reposts: Ints) -> Floats:
        first, last = self.standardised(evidence) @ self.weights
        return np.asarray(first + _along(reposts) * (last - first) + self.bias)

    def weights_at(self, reposts: int) -> Floats:
        """[features, classes]"""
        first, last = self.weights
        return np.asarray(first + _along(np.array([reposts])) * (last - first))

    def standardised(self, evidence: Floats) -> Floats:
        """What is missing counts as the training's mean, and so as no evidence."""
        scores = (np.clip(evidence, *self.bounds) - self.mean) / self.deviation
        return np.where(np.isnan(scores), 0, scores)


def side_by_side(evidence: Mapping[str, Floats]) -> tuple[Floats, list[str]]:
    """All features along the last axis, by their kinds' names, and the kind of each."""
    parts = [evidence[kind] for kind in sorted(evidence)]
    leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    features = [np.broadcast_to(part, (*leading, part.shape[-1])) for part in parts]
    kinds = [kind for kind in sorted(evidence) for _ in range(evidence[kind].shape[-1])]
    return np.concatenate(features, axis=-1), kinds


def _along(reposts: Ints) -> Floats:
    return np.asarray(np.minimum(np.log1p(reposts) / np.log(_LONG), 1)[:, None])


def _row_weights(reached: Bools, lesson: Lesson) -> Floats:
    """Each cascade counts about once, and every length has the classes in the same shares.

    So how far the crawler followed a class is not learnt. A length that lacks a class is left out.
    """
    weights = reached / reached.sum(axis=1, keepdims=True)
    members = np.eye(lesson.classes)[lesson.labels]
    held = members.T @ weights  # [classes, lengths]
    wanted = members.mean(axis=0)[:, None] * held.sum(axis=0) * held.all(axis=0)
    return np.asarray(weights * (wanted / np.maximum(held, 1e-12))[lesson.labels])


def _filled(rows: Floats, point: Ints, rng: np.random.Generator) -> Floats:
    """Each missing value is drawn from other cascades at that length, so its lack tells nothing."""
    for at_length in (np.flatnonzero(point == one) for one in np.unique(point)):
        rows[at_length] = filled_at_random(rows[at_length], rng)
    return rows
