"""What known claims say of a post."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import pyarrow as pa

from rumorray.scoring.known.claim import Claim
from rumorray.scoring.known.denial import denies
from rumorray.scoring.known.index import Index
from rumorray.scoring.known.terms import Wording

_SCHEMA = pa.schema([(field.name, pa.string()) for field in fields(Claim)])


@dataclass(frozen=True)
class Lookup:
    claims: pa.Table
    index: Index

    @classmethod
    def of(cls, claims: Sequence[Claim]) -> Self:
        return cls(as_table(claims), Index.build(claim.text for claim in claims))

    def additions(self, text: str | None) -> dict[str, Any]:
        """What a source adds to its prediction. Repeating a false claim raises `triage`."""
        made, denied = self._look_up(text or "")
        raised = {"triage": "warn"} if made and made["verdict"] == "false" else {}
        return raised | {"matched_claim": made, "denied_claim": denied}

    def _look_up(self, text: str) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        """The claim that a post makes, a false one first, and the claim that it denies."""
        post = Wording.of(text)
        made: list[dict[str, Any]] = []
        denied: list[dict[str, Any]] = []
        taken: list[range] = []
        for match in self.index.matches(post, self.claims["text"]):
            # A stretch of the post makes one claim, the closest, whatever others say of it.
            span = range(*match.span)
            if any(span[len(span) // 2] in other for other in taken):
                continue
            taken.append(span)
            [claim] = self.claims[match.row : match.row + 1].to_pylist()
            denial = claim["denial"] if claim["verdict"] != "true" else None
            (denied if denies(post, match, denial) else made).append(claim | {"score": match.score})
        made.sort(key=lambda claim: claim["verdict"] != "false")
        return next(iter(made), None), next(iter(denied), None)


def as_table(claims: Iterable[Claim]) -> pa.Table:
    return pa.Table.from_pylist(list(map(vars, claims)), _SCHEMA)
