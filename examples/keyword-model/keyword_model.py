"""A whole rumorray model: Naive Bayes on the words of a source and of its first reposts."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.models.backend import Backend
from rumorray.models.contract import DetectorSettings, Explanation
from rumorray.models.prefix import PrefixDetector
from rumorray.ragged import Bools, Floats
from rumorray.settings import Space
from rumorray.text.segment import segment


class KeywordSettings(DetectorSettings):
    reposts: int = Field(20, ge=0)
    """How many reposts are read."""

    def space(self) -> Space:
        return {"reposts": [0, 5, 20, 100]}


class Keywords(PrefixDetector[KeywordSettings]):
    """Example: Naive Bayes on the words of the source and its first reposts."""

    settings_type = KeywordSettings
    needs = ("text", "reposts.text")

    weights: dict[str, list[float]]  # each word's log-probability in each class

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        count = partial(_count, self.settings.reposts)
        counts = sum(backend.map_shards(count, train.shards, "Counting"), Counter())
        words = sorted({word for word, _ in counts})
        table = 1 + np.array([[counts[word, one] for one in range(self.classes)] for word in words])
        self.weights = dict(zip(words, np.log(table / table.sum(axis=0)).tolist(), strict=True))

    def score(self, prefixes: pa.Table) -> Floats:
        nothing = [0.0] * self.classes
        return np.array(
            [
                np.sum([nothing, *(self.weights.get(word, nothing) for word in words)], axis=0)
                for words in _words(prefixes, self.settings.reposts)
            ]
        )

    def knows(self, sources: pa.Table) -> Bools:
        return np.array([not self.weights.keys().isdisjoint(words) for words in _words(sources, 0)])

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        def weighed(word: str) -> dict[str, object]:
            benign, *others = self.weights[word]
            return {"word": word, "weight": max(others) - benign}

        return [
            {"words": [weighed(word) for word in words if word in self.weights]}
            for words in _words(cascades, 0)
        ]

    def save(self, folder: Path) -> None:
        (folder / "weights.json").write_text(json.dumps(self.weights))

    def load(self, folder: Path) -> Self:
        self.weights = json.loads((folder / "weights.json").read_text())
        return self


def _words(cascades: pa.Table, reposts: int) -> list[list[str]]:
    """The distinct words of each cascade's source and first reposts."""
    found = []
    for cascade in cascades.to_pylist():
        words = segment(cascade["text"] or "")
        for repost in cascade.get("reposts", [])[:reposts]:
            words += segment(repost["text"] or "", repost=True)
        found.append(list(dict.fromkeys(words)))
    return found


def _count(reposts: int, shard: Shard) -> Counter[tuple[str, int]]:
    labelled = zip(_words(shard.read(), reposts), shard.labels.tolist(), strict=True)
    return Counter((word, label) for words, label in labelled for word in words)
