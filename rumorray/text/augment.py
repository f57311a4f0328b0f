"""CEDA: altered copies of a post that still make the same claim."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, field_validator, model_validator

from rumorray.errors import UserError
from rumorray.settings import File, Settings, as_several
from rumorray.text.segment import is_word
from rumorray.text.synonyms import Synonyms, is_negation, join, read_table, read_thesaurus

Operation = Literal["swap", "deletion", "insertion", "synonym", "extended", "duplicate"]
CEDA: tuple[Operation, ...] = get_args(Operation)[:-1]

_Rate = Annotated[float, Field(gt=0, le=1)]


class AugmentSettings(Settings):
    """How the smaller classes of the training split are filled up."""

    operations: tuple[Operation, ...] = CEDA
    """Each copy takes one, in turn. `duplicate` copies as it is, and [] makes no copies."""
    swap: _Rate = 0.1
    """Swaps of two words, as a share of the words."""
    deletion: _Rate = 0.4
    """Share of the words that are deleted."""
    insertion: _Rate = 0.1
    """Synonyms put in at random places, as a share of the words."""
    synonym: _Rate = 0.3
    """Share of the words that are replaced from the thesaurus, as far as it has them."""
    extended: _Rate = 0.3
    """The same, from the extended table joined with the thesaurus."""
    thesaurus: File | None = None
    """Synonyms, a group on each line, or a wordnet's .tab file. `synonym` needs it."""
    table: File | None = None
    """An edited extended table, to use instead of mining one."""
    table_words: int = Field(500, ge=1)
    """Words mined by frequency, and again by TF-IDF."""
    max_copies: int = Field(10, ge=1)
    """The most copies of one post."""

    _several = field_validator("operations", mode="before")(as_several)

    @model_validator(mode="after")
    def _something_to_do(self) -> Self:
        if self.operations and not self.possible:
            raise ValueError("synonym replacement needs a file in augment.thesaurus")
        if self.table and self.operations and not self.uses_table:
            raise ValueError("table has no effect without the operation extended or insertion")
        return self

    @property
    def possible(self) -> list[Operation]:
        return [name for name in self.operations if name != "synonym" or self.thesaurus]

    @property
    def uses_table(self) -> bool:
        inserts_from_it = "insertion" in self.operations and (self.table or not self.thesaurus)
        return "extended" in self.operations or bool(inserts_from_it)

    def read_files(self) -> tuple[Synonyms, Synonyms]:
        """The thesaurus and the edited table, each empty if it is not given."""
        for name, path in {"thesaurus": self.thesaurus, "table": self.table}.items():
            if path and not path.is_file():
                raise UserError(f"The setting augment.{name} names {path}, which is not a file.")
        thesaurus = read_thesaurus(self.thesaurus) if self.thesaurus else {}
        return thesaurus, read_table(self.table) if self.table else {}


@dataclass(frozen=True)
class Augmenter:
    """No operation removes, moves or adds a negation, or parts it from the word that follows."""

    settings: AugmentSettings
    thesaurus: Synonyms
    table: Synonyms

    def apply(self, operation: Operation, words: list[str], rng: np.random.Generator) -> list[str]:
        if operation == "duplicate" or not words:
            return words
        changes = max(1, round(getattr(self.settings, operation) * len(words)))
        negation = [is_negation(word) for word in words]
        negated = [False, *negation]  # a place more than there are words: the post's end
        free = [at for at in range(len(words)) if not (negation[at] or negated[at])]
        if operation == "swap":
            return _swap(words, [at for at in free if is_word(words[at])], changes, rng)
        if operation == "deletion":
            gone = set(rng.permutation(free)[: min(changes, len(words) - 1)].tolist())
            return [word for at, word in enumerate(words) if at not in gone]
        synonyms = self.thesaurus if operation == "synonym" else self._joined
        known = rng.permutation([at for at in free if words[at] in synonyms])[:changes].tolist()
        chosen = {at: str(rng.choice(synonyms[words[at]])) for at in known}
        if operation != "insertion":
            return [chosen.get(at, word) for at, word in enumerate(words)]
        gaps = rng.choice(np.flatnonzero(np.logical_not(negated)), len(chosen))
        inserted: list[str] = np.insert(np.array(words, object), gaps, [*chosen.values()]).tolist()
        return inserted

    @cached_property
    def _joined(self) -> Synonyms:
        return join([self.table, self.thesaurus])


def _swap(words: list[str], free: list[int], swaps: int, rng: np.random.Generator) -> list[str]:
    swapped = list(words)
    for _ in range(swaps if len(free) > 1 else 0):
        one, other = rng.choice(free, 2, replace=False)
        swapped[one], swapped[other] = swapped[other], swapped[one]
    return swapped
