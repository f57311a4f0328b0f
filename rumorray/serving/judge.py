"""A model and the known claims, as they stand at one moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from rumorray.corpus.arrange import arrange
from rumorray.corpus.record import batched
from rumorray.scoring.known.lookup import Lookup
from rumorray.scoring.scorer import Prediction
from rumorray.serving.hosting import Hosted

_NO_CLAIM = {"matched_claim": None, "denied_claim": None}


@dataclass(frozen=True, eq=False)
class KnownClaims:
    revision: int = 0
    lookup: Lookup | None = None

    def additions(self, text: str | None) -> dict[str, Any]:
        return self.lookup.additions(text) if self.lookup else _NO_CLAIM


@dataclass(frozen=True)
class Judge:
    hosted: Hosted
    claims: KnownClaims

    @property
    def stamp(self) -> str:
        """A stored verdict that bears another is out of date."""
        return f"{self.hosted.fingerprint} {self.hosted.version} {self.claims.revision}"

    def predict(self, cascades: pa.Table, explain: bool) -> list[Prediction]:
        scored = self.hosted.scorer.predict(cascades, explain)
        return [
            prediction | self.claims.additions(text) | {"version": self.hosted.version}
            for prediction, text in zip(scored, cascades["text"].to_pylist(), strict=True)
        ]


@dataclass(frozen=True)
class Question:
    """Checked records, to be scored and not stored."""

    judge: Judge
    rows: Sequence[dict[str, Any]]
    explain: bool


def answer_all(questions: Sequence[Question]) -> list[list[Prediction]]:
    """Questions to one judge are scored together."""
    alike: dict[tuple[Judge, bool], list[dict[str, Any]]] = {}
    for question in questions:
        alike.setdefault((question.judge, question.explain), []).extend(question.rows)
    predictions = {
        (judge, explain): iter(
            [
                one
                for table in batched(rows)
                for one in judge.predict(arrange(table, Counter()), explain)
            ]
        )
        for (judge, explain), rows in alike.items()
    }
    return [list(islice(predictions[one.judge, one.explain], len(one.rows))) for one in questions]
