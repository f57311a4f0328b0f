"""A text as the terms that claims are matched by: pairs of Chinese characters, and stems."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import regex

from rumorray.corpus.values import storable
from rumorray.text.normalize import normalize
from rumorray.text.segment import stemmer

FEWEST_TERMS = 3

_NOISE = regex.compile(r"https?:[!-~]*|@[\w-]{1,30}(?=[: ])|@[a-z\d_]+|\[\w{1,5}\]")
_RUN = regex.compile(r"(\p{Han}+)|[\w--\p{Han}]+(?:['.]\w+)?", regex.VERSION1)
# Left out before characters are paired, so that 能, 可以 and 不能 do not hide a claim's wording.
_CHINESE_GRAMMAR = regex.compile(r"可以|能够|[的了吗呢吧啊能可会也都就还要将已不没]")
_ENGLISH_GRAMMAR = regex.compile(
    r"an?|the|is|are|was|were|be|been|being|am|of|to|in|on|at|by|for|from|with|as|and|or|but|that"
    r"|this|these|those|its?|has|have|had|will|would|can|could|may|do|does|did|not|no|\w+n't"
    r"|your?|they|their|he|his|she|her|we|our|i"
)
_CAMEL_CASE = regex.compile(r"(?<=#[A-Za-z]{0,60}[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Wording:
    text: str  # normalised
    terms: list[str]
    places: list[int]  # where each term starts in the text

    @classmethod
    def of(cls, raw: str) -> Self:
        text, terms, places = (
            _NOISE.sub(" ", normalize(_CAMEL_CASE.sub(" ", storable(raw)))),
            [],
            [],
        )
        for run in _RUN.finditer(text):
            if run[1]:
                marked = _CHINESE_GRAMMAR.sub(lambda word: " " * len(word[0]), run[1])
                kept = [at for at, character in enumerate(marked) if character != " "]
                terms += [marked[one] + marked[other] for one, other in pairwise(kept)]
                places += [run.start() + at for at in kept[:-1]]
            elif not _ENGLISH_GRAMMAR.fullmatch(run[0]):
                terms.append(stemmer().stemWord(run[0]))
                places.append(run.start())
        return cls(text, terms, places)
