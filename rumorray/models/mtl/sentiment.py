"""The second task's data: posts that are positive or negative."""

from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.readers import read_beside
from rumorray.corpus.values import read_label
from rumorray.errors import UserError
from rumorray.settings import File, Settings, as_several

_Labels = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [read_label(str(label)) for label in as_several(given)]),
]


class SentimentSettings(Settings):
    """The second task."""

    data: File | None = None
    """Posts labelled by sentiment: a table, a folder or a corpus. Null trains a single task."""
    positive: _Labels = ("positive", "pos", "happy", "joy", "积极", "正面")
    """The labels that count as positive."""
    negative: _Labels = ("negative", "neg", "angry", "anger", "sad", "fear", "消极", "负面")
    """The labels that count as negative."""
    # SMP2020 spells neutral as "neural".
    neither: _Labels = ("neutral", "neural", "surprise", "中性")
    """The labels whose posts are left out."""
    max_posts: int = Field(5000, ge=2)
    """A sample of at most this many is used."""

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        labels = [*set(self.positive), *set(self.negative), *set(self.neither)]
        if twice := {label for label in labels if labels.count(label) > 1}:
            raise ValueError(f"the label {min(twice)!r} has two meanings")
        return self

    def read(self, seed: int) -> Corpus | None:
        """The posts, with class 0 for negative and 1 for positive."""
        if self.data is None:
            return None
        corpus = read_beside("sentiment.data", self.data)
        counts = corpus.counts("label")
        if unknown := sorted(counts.keys() - {*self.positive, *self.negative, *self.neither}):
            raise UserError(
                f"{self.data} has labels of unknown sentiment: {', '.join(unknown[:12])}. List "
                "each in sentiment.positive, sentiment.negative or sentiment.neither, as in "
                f"--set sentiment.negative=[{unknown[0]}]."
            )
        classes = dict.fromkeys(self.negative, 0) | dict.fromkeys(self.positive, 1)
        labels = np.array([classes.get(one, -1) for one in corpus.read(["label"])[0].to_pylist()])
        if not np.isin([0, 1], labels).all():
            raise UserError(
                f"The second task needs positive and negative posts, and {self.data} has "
                f"{'only ' + ', '.join(counts) if counts else 'no labels'}."
            )
        sample = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
        chosen = np.isin(np.arange(len(labels)), sample[: self.max_posts])
        return corpus.with_labels(labels).select(chosen)
