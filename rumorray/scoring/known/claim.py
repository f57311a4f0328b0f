"""A claim that has been checked."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Literal, Self

from rumorray import limits
from rumorray.corpus.labels import BENIGN, class_named
from rumorray.corpus.values import quoted, read_label, storable
from rumorray.errors import UserError
from rumorray.scoring.known.terms import FEWEST_TERMS, Wording
from rumorray.storage.digests import digest

Verdict = Literal["false", "true", "undecided"]

_VERDICTS: dict[str, Verdict] = {"rumor": "false", BENIGN: "true", "false": "false", "true": "true"}
_VERDICTS |= dict.fromkeys(
    ("undecided", "unverified", "unproven", "doubt", "疑", "存疑"), "undecided"
)


@dataclass(frozen=True)
class Claim:
    id: str
    text: str
    verdict: Verdict
    denial: str | None = None
    url: str | None = None

    @classmethod
    def of(cls, text: str, verdict: str, denial: str | None = None, url: str | None = None) -> Self:
        """Its id follows from its text, so that it is the same claim whenever it is added."""
        limits.TEXT.check(max(len(text), len(denial or "")), "The claim or its denial")
        text = unicodedata.normalize("NFC", storable(text.strip()))
        if len(set(Wording.of(text).terms)) < FEWEST_TERMS:
            raise UserError(f"The claim {quoted(text)} is too short to be told from other posts.")
        if not (known := verdict_named(verdict)):
            raise UserError(f"The verdict is false, true or undecided, not {quoted(verdict)}.")
        denial, url = (storable(one.strip()) or None if one else None for one in (denial, url))
        return cls(digest(text)[:12], text, known, denial, url)

    def after(self, old: "Claim | None") -> Self:
        """As it replaces an older copy, whose denial and link stay unless it has its own."""
        return (
            replace(self, denial=self.denial or old.denial, url=self.url or old.url)
            if old
            else self
        )


def verdict_named(label: str) -> Verdict | None:
    return _VERDICTS.get(class_named(read_label(label.strip())))
