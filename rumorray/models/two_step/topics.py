"""Naive Bayes over a source's words, which learns a new post by adding its counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rumorray.ragged import Floats, Ints
from rumorray.text.vocabulary import count_matrix

_SMOOTHING = 0.1


@dataclass(frozen=True)
class Topics:
    names: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    counts: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # [words, topics]: of posts
    posts: Floats = field(default_factory=lambda: np.zeros(0))  # [topics]

    def learn(self, posts: Sequence[list[str]], topics: Sequence[str | None]) -> "Topics":
        """The model that all posts so far would give. New words and new topics are welcome."""
        pairs = [(post, topic) for post, topic in zip(posts, topics, strict=True) if topic]
        names = list(dict.fromkeys([*self.names, *(topic for _, topic in pairs)]))
        words = list(dict.fromkeys([*self.words, *(word for post, _ in pairs for word in post)]))
        places = {name: at for at, name in enumerate(names)}
        members = count_matrix([[topic] for _, topic in pairs], places)
        holds = count_matrix([post for post, _ in pairs], {w: at for at, w in enumerate(words)})
        counts, totals = (holds.sign().T @ members).toarray(), members.sum(axis=0)
        counts[: len(self.words), : len(self.names)] += self.counts
        totals[: len(self.names)] += self.posts
        return Topics(names, words, counts, totals)

    def predict(self, posts: Sequence[list[str]]) -> Ints:
        """Each post's topic, or -1 if it has no known word."""
        holds = count_matrix(posts, self._ids).sign()
        if not holds.nnz:
            return np.full(len(posts), -1)
        best = (holds @ self._log_likelihoods + np.log(self.posts)).argmax(axis=1)
        return np.where(np.diff(holds.indptr) > 0, best, -1)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    @cached_property
    def _log_likelihoods(self) -> Floats:
        smoothed = self.counts + _SMOOTHING
        return np.asarray(np.log(smoothed / smoothed.sum(axis=0)))
