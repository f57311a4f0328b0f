"""What a reviewer works through, and what comes of it."""

from asyncio import to_thread
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from rumorray.corpus.record import to_records
from rumorray.errors import UserError
from rumorray.scoring.stop import Triage
from rumorray.serving import shapes
from rumorray.serving.store import desk
from rumorray.serving.wire import Limit, Offset, read_json, replica_of, reply, takes
from rumorray.settings import describe_error

router = APIRouter()

_LINES = "application/jsonl"


@router.get("/v1/cascades", response_model=list[shapes.Summary])
def list_cascades(
    request: Request,
    triage: Triage | None = None,
    reviewed: bool | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """Cascades by falling risk times growth."""
    return reply(desk.listed(replica_of(request).database, triage, reviewed, limit, offset))


@router.get("/v1/queue", response_model=list[shapes.Summary])
def get_queue(request: Request, limit: Limit = 50) -> Response:
    """Unreviewed warnings in that order, with a few unflagged cascades drawn by lot."""
    return reply(desk.queue(replica_of(request).database, limit))


@router.put(
    "/v1/cascades/{id:path}/review",
    response_model=shapes.Review,
    openapi_extra=takes(shapes.NewReview),
)
async def put_review(request: Request, id: str) -> Response:
    """Say whether a cascade is a rumor. This replaces any earlier review."""
    replica = replica_of(request)
    classes = replica.judge().hosted.scorer.classes
    review = await read_json(request, lambda body: _review(body, classes))
    await to_thread(desk.review, replica.database, id, review)
    return reply(review)


@router.delete("/v1/cascades/{id:path}/review", status_code=204)
def delete_review(request: Request, id: str) -> None:
    """Take a review back."""
    desk.review(replica_of(request).database, id, None)


@router.get("/v1/reviews", response_class=Response, responses={200: {"content": {_LINES: {}}}})
def export_reviews(request: Request) -> Response:
    """The confirmed and the dismissed cascades as labelled records, one a line, for `train`."""

    def lines() -> Iterator[bytes]:
        for label, cascade in desk.labelled(replica_of(request).database):
            yield orjson.dumps(to_records(cascade)[0] | {"label": label}) + b"\n"

    named = {"Content-Disposition": 'attachment; filename="reviews.jsonl"'}
    return StreamingResponse(lines(), headers=named, media_type=_LINES)


def _review(body: Any, classes: list[str]) -> dict[str, Any]:
    try:
        review = shapes.NewReview.model_validate(body)
    except ValidationError as error:
        raise UserError(f"{describe_error(error.errors()[0])}.") from None
    choices: dict[str, list[Any]] = {
        "confirm": classes[1:],
        "dismiss": classes[:1],
        "unsure": [None],
    }
    allowed = choices[review.verdict]
    label = allowed[0] if review.label is None and len(allowed) == 1 else review.label
    if label not in allowed:
        named = " or ".join(filter(None, allowed)) or "none"
        raise UserError(f"label: the verdict {review.verdict} takes {named}.")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return dict(review) | {"label": label, "time": now}
