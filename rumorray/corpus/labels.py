"""From the labels that a corpus writes to the classes that a detector learns."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel

from rumorray.corpus.corpus import Corpus
from rumorray.errors import UserError

BENIGN = "non-rumor"
DROP = "drop"
MIN_PER_CLASS = 10

_SPELLINGS = {"rumor": "rumor", "rumour": "rumor", "nonrumor": BENIGN, "nonrumour": BENIGN}


class Classes(BaseModel):
    """A detector's classes, the benign one first, and the user's renaming of labels."""

    names: list[str]
    mapping: dict[str, str] = {}

    @classmethod
    def fit(cls, corpus: Corpus, mapping: Mapping[str, str], benign: str | None) -> Self:
        """The classes of a corpus, refused unless a detector can be trained on them."""
        values = Counter(corpus.read(["label"])["label"].drop_null().to_pylist())
        for value in mapping.keys() - values.keys():
            raise UserError(f"No cascade has the label {value!r}. Labels: {_listed(values)}.")
        counts: Counter[str] = Counter()
        for value, count in values.items():
            counts[_class_of(value, mapping)] += count
        counts.pop(DROP, None)

        if len(counts) < 2:
            raise UserError(
                f"Training needs cascades of at least two classes, and {corpus.name} has "
                f"{f'only {_listed(counts)}' if counts else 'no labels'}. "
                "Give each record a `label`, such as rumor or non-rumor."
            )
        benign = _class_of(benign, mapping) if benign else BENIGN
        if benign not in counts:
            raise UserError(
                f"No class is named {benign!r}, so it is unclear which one is benign. Labels: "
                f"{_listed(counts)}. Name it with --benign, or rename with --label VALUE=CLASS."
            )
        if scarce := {name: count for name, count in counts.items() if count < MIN_PER_CLASS}:
            raise UserError(
                f"Training needs at least {MIN_PER_CLASS} cascades of each class, and there are "
                f"too few of {_listed(Counter(scarce))}. Add more, or pass --label VALUE=drop."
            )
        return cls(names=[benign, *sorted(counts.keys() - {benign})], mapping=dict(mapping))

    def apply(self, corpus: Corpus) -> Corpus:
        """The corpus's labelled cascades, each with its class's index."""
        values = corpus.read(["label"])["label"].to_pylist()
        indexes = {None: -1} | {value: self._index(value) for value in set(values) - {None}}
        labels = np.array([indexes[value] for value in values], np.int64)
        return corpus.with_labels(labels).select(labels >= 0)

    def _index(self, value: str) -> int:
        name = _class_of(value, self.mapping)
        if name != DROP and name not in self.names:
            raise UserError(
                f"The label {value!r} is none of the classes {', '.join(self.names)}. "
                "Rename it with --label VALUE=CLASS, or leave it out with --label VALUE=drop."
            )
        return -1 if name == DROP else self.names.index(name)


def _class_of(value: str, mapping: Mapping[str, str]) -> str:
    name = mapping.get(value, value)
    return _SPELLINGS.get("".join(filter(str.isalnum, name.lower())), name)


def _listed(counts: Counter[str]) -> str:
    shown = [f"{name!r} ({count:,})" for name, count in counts.most_common(12)]
    return ", ".join(shown + ["…"] * (len(counts) > len(shown))) or "none"
