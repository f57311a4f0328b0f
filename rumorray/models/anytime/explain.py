"""What weighed in one cascade's score.

A weight is in log odds of the likeliest rumor class against the benign one, before calibration.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.models.anytime.crowd import Said
from rumorray.models.anytime.evidence import Evidence, Readers
from rumorray.models.anytime.stack import Stack, side_by_side
from rumorray.models.contract import Explanation
from rumorray.ragged import Floats, Ints

_MOST_TRIED = 200  # distinct words of a source
_REPOSTS, _TERMS = 5, 10


class Explainer:
    def __init__(self, readers: Readers, stack: Stack, evidence: Evidence, reposts: int) -> None:
        self.readers, self.stack, self.evidence = readers, stack, evidence
        features, kinds = side_by_side(evidence)
        rumor = 1 + stack.logits(features, np.array([reposts]))[0, 1:].argmax()
        weights = stack.weights_at(reposts)
        self.weights, self.kinds = weights[:, rumor] - weights[:, 0], np.array(kinds)

    def explain(self, words: list[str], texts: pa.Array, segmented: pa.Array) -> Explanation:
        return {
            "evidence": self._shares(),
            "similar": self._similar(words),
            "words": self._words(words),
            **self._crowd(texts, segmented),
        }

    def _weighed(self, evidence: Evidence) -> Floats:
        """Each feature's part in the log odds, against an average training cascade."""
        return self.stack.standardised(side_by_side(evidence)[0]) * self.weights

    def _shares(self) -> dict[str, dict[str, float]]:
        parts = self._weighed(self.evidence)[0]
        weights = {kind: float(parts[self.kinds == kind].sum()) for kind in self.evidence}
        total = sum(map(abs, weights.values())) or 1
        ranked = sorted(weights.items(), key=lambda item: -abs(item[1]))
        return {kind: {"weight": weight, "share": abs(weight) / total} for kind, weight in ranked}

    def _similar(self, words: list[str]) -> list[dict[str, Any]]:
        memory = self.readers.source.memory
        return [
            {
                "id": memory.ids[row],
                "label": int(memory.labels[row]),
                "similarity": cosine,
                "text": memory.texts[row],
            }
            for row, cosine in self.readers.source.similar(words)
        ]

    def _words(self, words: list[str]) -> list[dict[str, Any]]:
        """How far the log odds fall without each word. An encoder's part is held as it is."""
        tried = list(dict.fromkeys(words))[:_MOST_TRIED]
        variants = [words, *([word for word in words if word != gone] for gone in tried)]
        whole, *without = self._weighed(self.evidence | self.readers.source.evidence(variants)).sum(
            axis=1
        )
        falls = dict(zip(tried, without, strict=True))
        return [
            {"word": word, "weight": float(whole - falls[word])} for word in words if word in falls
        ]

    def _crowd(self, texts: pa.Array, segmented: pa.Array) -> Explanation:
        """Each term's part in the crowd's margins. The reposts that hold it share it."""
        crowd, said = self.readers.crowd, Said.in_words(segmented, np.ones(len(texts), bool))
        [(terms, reposts, _)] = crowd.known(said, np.array([len(texts)]))
        distinct, which = np.unique(terms, return_inverse=True)
        per_margin = (self.weights / self.stack.deviation)[self.kinds == "crowd"][:-1]
        length = np.sqrt(crowd.bag.squares[distinct].sum()) or 1
        by_term = crowd.bag.weights[distinct] @ per_margin / length
        # Of reposts that say the same, the first stands for all.
        firsts = np.unique(np.asarray(segmented.dictionary_encode().indices), return_index=True)[1]
        holder, held = np.unique(np.stack([reposts, which])[:, np.isin(reposts, firsts)], axis=1)
        by_repost = np.bincount(holder, by_term[held] / np.bincount(held)[held], len(texts))
        return {
            "reposts": [
                {"position": int(at) + 1, "text": texts[at].as_py(), "weight": float(by_repost[at])}
                for at in firsts[_heaviest(by_repost[firsts], _REPOSTS)]
            ],
            "repost_words": [
                {"word": crowd.terms[distinct[at]], "weight": float(by_term[at])}
                for at in _heaviest(by_term, _TERMS)
            ],
        }


def _heaviest(weights: np.ndarray, count: int) -> Ints:
    order = np.argsort(-np.abs(weights), kind="stable")[:count]
    return np.asarray(order[weights[order] != 0])
