"""From the labels that a corpus writes to the classes that a detector learns."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column, with_columns
from rumorray.corpus.values import quoted, read_label
from rumorray.errors import UserError

BENIGN = "non-rumor"
DROP = "drop"
MIN_PER_CLASS = 10

_RUMORS = "rumor rumour rumors rumours fake fakenews misinformation 谣言 謠言 虚假 假 假新闻 不实"
_OTHERS = (
    "nonrumor nonrumour nonrumors nonrumours notrumor notrumour real realnews genuine "
    "非谣言 非謠言 不是谣言 真实 真 真新闻 属实"
)
_SPELLINGS = dict.fromkeys(_RUMORS.split(), "rumor") | dict.fromkeys(_OTHERS.split(), BENIGN)
# Corpora disagree on whether 1, T or true marks the rumor or the truth.
_CODE = re.compile(r"[-+]?[\d.]+|[a-z]|yes|no|是|否")
_VERACITY = {"true", "false"}


class Classes(BaseModel):
    """A detector's classes, the benign one first, and the user's renaming of labels."""

    names: list[str]
    mapping: dict[str, str] = {}

    @classmethod
    def fit(cls, corpus: Corpus, mapping: Mapping[str, str], benign: str | None) -> Self:
        """The classes of a corpus, refused unless a detector can be trained on them."""
        values, mapping = corpus.counts("label"), tidy(mapping)
        require_labels(mapping, values)
        counts: Counter[str] = Counter()
        for value, count in values.items():
            counts[_class_of(value, mapping)] += count
        counts.pop(DROP, None)

        if len(counts) < 2:
            raise UserError(
                f"Training needs cascades of at least two classes, and {corpus.name} has "
                f"{f'only {_listed(counts)}' if counts else 'no labels'}. "
                "Give each post a `label`, such as rumor or non-rumor, or pass --labels FILE."
            )
        if benign is None:
            require_meanings(corpus, mapping)
        benign = _class_of(read_label(benign), mapping) if benign else BENIGN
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
        return cls(names=[benign, *sorted(counts.keys() - {benign})], mapping=mapping)

    @classmethod
    def as_given(cls, corpus: Corpus, mapping: Mapping[str, str]) -> Self:
        """Every class that there is, whatever it means."""
        values, mapping = corpus.counts("label"), tidy(mapping)
        require_labels(mapping, values)
        names = {_class_of(value, mapping) for value in values} - {DROP}
        return cls(names=sorted(names, key=lambda name: (name != BENIGN, name)), mapping=mapping)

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


def require_labels(named: Collection[str], values: Counter[str]) -> None:
    """Refuse a renaming of a label that nothing has: it is mistyped."""
    if absent := set(named) - values.keys() - set(map(class_named, values)):
        raise UserError(f"No cascade has the label {min(absent)!r}. Labels: {_listed(values)}.")


def require_meanings(corpus: Corpus, explained: Collection[str]) -> None:
    """Refuse labels that are numbers, booleans or letters, unless the user has explained them."""
    counts = corpus.counts("label")
    # Beside "unverified", true and false are verdicts on a rumor and stay classes of their own.
    flags = set() if "unverified" in counts else _VERACITY
    codes = [value for value in counts if _CODE.fullmatch(value) or value in flags]
    if not (codes := sorted(set(codes) - set(explained))):
        return
    sources = corpus.read(["label", "text"])
    lines = []
    for value in codes[:12]:
        texts = sources.filter(pc.equal(sources["label"], value))["text"].drop_null()
        examples = ", ".join(map(quoted, texts[:2].to_pylist()))
        lines.append(f"\n  {value}: {counts[value]:,} cascades, such as {examples or 'no text'}")
    raise UserError(
        f"Corpora disagree on what labels like these mean, so they are not guessed:{''.join(lines)}"
        f"\nSay what each is with --label VALUE=CLASS, such as --label {codes[-1]}=rumor or "
        f"--label {codes[-1]}=non-rumor, or leave it out with --label VALUE=drop."
    )


def rename_labels(table: pa.Table, mapping: Mapping[str, str]) -> pa.Table:
    if not mapping:
        return table
    coded, mapping = column(table, "label").dictionary_encode(), tidy(mapping)
    names = [
        mapping.get(value) or mapping.get(class_named(value), value)
        for value in coded.dictionary.to_pylist()
    ]
    return with_columns(table, label=pa.array(names, pa.string()).take(coded.indices))


def tidy(mapping: Mapping[str, str]) -> dict[str, str]:
    """A renaming, spelt as labels are stored."""
    return {read_label(str(value)): read_label(name) for value, name in mapping.items()}


def class_named(label: str) -> str:
    """`rumor` or `non-rumor` for the usual words, and any other label as it is."""
    return _SPELLINGS.get("".join(filter(str.isalnum, label)), label)


def _class_of(value: str, mapping: Mapping[str, str]) -> str:
    name = class_named(value)
    return class_named(mapping.get(value) or mapping.get(name, name))


def _listed(counts: Counter[str]) -> str:
    shown = [f"{name!r} ({count:,})" for name, count in counts.most_common(12)]
    return ", ".join(shown + ["…"] * (len(counts) > len(shown))) or "none"
