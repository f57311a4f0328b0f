"""A linear SVM on the TF-IDF of the source."""

from collections import Counter
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field

from rumorray.models.baselines.tfidf import (
    Arrays,
    Labelled,
    TfidfDetector,
    TfidfSettings,
    best_of,
    for_each_class,
    terms_of,
)
from rumorray.models.contract import Explanation, weighed_words
from rumorray.ragged import Floats
from rumorray.settings import Space, as_several

Penalties = Annotated[
    tuple[Annotated[float, Field(gt=0)], ...],
    BeforeValidator(as_several),
    Field(min_length=1, description="Values of C to try. The best macro-F1 on validation wins."),
]


class SvmSettings(TfidfSettings):
    c: Penalties = (1, 0.3, 3, 10)

    def space(self) -> Space:
        return super().space() | {"c": {"low": 0.05, "high": 30.0, "log": True}}


class Svm(TfidfDetector[SvmSettings]):
    """Baseline: a linear SVM on the TF-IDF of the source's words, word pairs and characters."""

    settings_type = SvmSettings

    def learn(self, seen: Labelled, held_out: Labelled) -> Arrays:
        weights, bias = best_svm(seen, held_out, self.settings.c, self.seed)
        return {"weights": weights, "bias": bias}

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """Each word's part of the margin against the benign class; a term's is shared out."""
        explanations = []
        for words, logits in zip(self.words(cascades), self.score(cascades), strict=True):
            row = self.features([words])
            of_terms = self.arrays["weights"][row.indices]
            margins = row.data * (of_terms[:, 1 + logits[1:].argmax()] - of_terms[:, 0])
            parts = dict(zip((self.terms.words[at] for at in row.indices), margins, strict=True))
            found = terms_of(words)
            uses = Counter(term for term, _ in found)
            weights = np.zeros(len(words))
            for term, positions in found:
                weights[positions] += parts.get(term, 0) / uses[term] / len(positions)
            explanations.append(weighed_words(words, weights))
        return explanations


def best_svm(
    seen: Labelled, held_out: Labelled, penalties: tuple[float, ...], seed: int
) -> tuple[Floats, Floats]:
    """Weights [features, classes] and biases, with the classes balanced."""
    from sklearn.svm import LinearSVC

    tried = (LinearSVC(C=c, class_weight="balanced", random_state=seed) for c in penalties)
    best = best_of(tried, seen, held_out)
    return for_each_class(best.coef_.T, best.intercept_)
