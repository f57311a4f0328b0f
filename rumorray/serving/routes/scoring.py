"""Scoring records without storing them, and what they are scored with."""

from asyncio import to_thread, wrap_future
from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError

from rumorray.corpus.record import check_record
from rumorray.errors import UserError
from rumorray.scoring.known.claim import Claim
from rumorray.serving import shapes
from rumorray.serving.judge import Question
from rumorray.serving.store import claims
from rumorray.serving.wire import Limit, Offset, as_list, read_json, replica_of, reply, takes
from rumorray.settings import describe_error

router = APIRouter()

ModelName = Annotated[str | None, Query(description="A hosted model's name; else the first.")]
Explain = Annotated[bool, Query(description="Add what weighed in the score.")]

_OF_AN_EXPLANATION = 20  # its cost, in posts


@router.post(
    "/v1/predict",
    response_model=shapes.Prediction | list[shapes.Prediction],
    openapi_extra=takes(shapes.Record | list[shapes.Record]),
)
async def predict(request: Request, model: ModelName = None, explain: Explain = False) -> Response:
    """Score a record, or a list of them. Nothing is stored."""
    replica = replica_of(request)
    judge = replica.judge(model)

    def check(body: Any) -> tuple[list[dict[str, Any]], list[Counter[str]], bool]:
        records = as_list(body, "records")
        rows, repairs = [], [Counter[str]() for _ in records]
        for at, record in enumerate(records):
            try:
                rows.append(check_record(record, replica.zone, repairs[at]))
            except UserError as error:
                raise UserError(f"Record {at + 1}: {error}") from None
        return rows, repairs, isinstance(body, list)

    rows, repairs, several = await read_json(request, check)
    posts = 1 + sum(len(row["reposts"]) + (_OF_AN_EXPLANATION if explain else 5) for row in rows)
    scored = await wrap_future(replica.predicting.submit(Question(judge, rows, explain), posts))
    for prediction, made in zip(scored, repairs, strict=True):
        if made:
            prediction["repairs"] = dict(made)
    return reply(scored if several else scored[0])


@router.get("/v1/models", response_model=list[shapes.Model])
async def list_models(request: Request) -> Response:
    """The hosted models. The first follows the live cascades."""
    return reply([host.describe() for host in replica_of(request).hosts.values()])


@router.get("/v1/claims", response_model=list[Claim])
def list_claims(request: Request, limit: Limit = 100, offset: Offset = 0) -> Response:
    """The known claims, oldest first."""
    return reply(claims.listed(replica_of(request).database, limit, offset))


@router.post(
    "/v1/claims",
    response_model=Claim | list[Claim],
    openapi_extra=takes(shapes.NewClaim | list[shapes.NewClaim]),
)
async def add_claims(request: Request) -> Response:
    """Add a claim or a list of them, or change their verdicts. All are added, or none."""
    replica = replica_of(request)

    def check(body: Any) -> tuple[list[Claim], bool]:
        return [_claim(*one) for one in enumerate(as_list(body, "claims"), 1)], isinstance(
            body, list
        )

    given, several = await read_json(request, check)
    added = await to_thread(claims.add, replica.database, given)
    await to_thread(replica.read_claims)
    return reply(added if several else added[0])


@router.delete("/v1/claims/{id}", status_code=204)
def delete_claim(request: Request, id: str) -> None:
    """Delete a claim."""
    claims.remove(replica_of(request).database, id)
    replica_of(request).read_claims()


def _claim(number: int, raw: Any) -> Claim:
    try:
        return Claim.of(**dict(shapes.NewClaim.model_validate(raw)))
    except ValidationError as error:
        raise UserError(f"Claim {number}: {describe_error(error.errors()[0])}.") from None
    except UserError as error:
        raise UserError(f"Claim {number}: text: {error}") from None
