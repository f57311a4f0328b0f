"""Feeding live cascades, reading them and deleting them."""

from asyncio import to_thread, wrap_future
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from rumorray.corpus.record import format_time, to_records
from rumorray.corpus.schema import column
from rumorray.features.tree import layers_of, parents_of
from rumorray.serving import shapes
from rumorray.serving.errors import NotFoundError
from rumorray.serving.judge import Question
from rumorray.serving.posts import Post, is_id, of_record, of_stream
from rumorray.serving.replica import Replica
from rumorray.serving.routes.scoring import Explain
from rumorray.serving.store import cascades, desk
from rumorray.serving.tracker import Errand, Standing
from rumorray.serving.wire import Limit, as_list, read_json, replica_of, reply, takes

router = APIRouter()

_DEEPEST = 8  # deeper reposts are counted with these


@router.post("/v1/posts", response_model=shapes.Taken, openapi_extra=takes(list[shapes.Post]))
async def add_posts(request: Request) -> Response:
    """Store posts of any cascades, in any order. Each has its own answer."""
    posts = await _read_posts(request)
    standings = await _track(replica_of(request), Errand(posts))
    return _with_receipts({"cascades": [one.prediction for one in standings.values()]}, posts)


@router.post(
    "/v1/cascades",
    status_code=201,
    response_model=shapes.Appended,
    responses={200: {"model": shapes.Appended, "description": "It was there already"}},
    openapi_extra=takes(shapes.Record),
)
async def add_cascade(request: Request) -> Response:
    """Store a record. If its cascade is there already, add the reposts that it lacks."""
    replica, repairs = replica_of(request), Counter[str]()
    posts = await read_json(request, lambda body: of_record(body, replica.zone, repairs))
    prediction = (await _track(replica, Errand(posts)))[posts[0].key].prediction
    noted = prediction | {"repairs": dict(repairs)} if repairs else prediction
    return _with_receipts(noted, posts, 201 if posts[0].status == "stored" else 200)


@router.post(
    "/v1/cascades/{id:path}/reposts",
    response_model=shapes.Appended,
    openapi_extra=takes(list[shapes.Repost]),
)
async def add_reposts(request: Request, id: str) -> Response:
    """Store reposts of a cascade that is there."""
    posts = await _read_posts(request, id) if is_id(id) else []
    standing = _require(await _track(replica_of(request), Errand(posts, wanted=[id])), id)
    return _with_receipts(standing.prediction, posts)


@router.delete("/v1/cascades/{id:path}/reposts/{repost:path}", response_model=shapes.Prediction)
async def delete_repost(request: Request, id: str, repost: str) -> Response:
    """Delete a repost for good, and score the cascade without it."""
    replica = replica_of(request)
    await to_thread(cascades.remove_repost, replica.database, id, repost)
    return reply(_require(await _track(replica, Errand(wanted=[id])), id).prediction)


@router.get("/v1/cascades/{id:path}/record", response_model=shapes.Record)
def get_record(request: Request, id: str) -> Response:
    """A cascade's stored posts."""
    return reply(to_records(desk.whole(replica_of(request).database, id))[0])


@router.get("/v1/cascades/{id:path}", response_model=shapes.Detail)
async def get_cascade(request: Request, id: str, explain: Explain = False) -> Response:
    """A cascade's verdict by the current model, with its trace, alert and review."""
    replica = replica_of(request)
    standing = _require(await _track(replica, Errand(wanted=[id])), id)
    followed = standing.followed
    points = {point.reposts: point for point in (*followed.trace, followed.now)}
    detail = await to_thread(desk.about, replica.database, id) | standing.prediction
    detail["trace"] = [
        {
            "reposts": point.reposts,
            "probability": 1 - point.probabilities[0],
            "time": format_time(point.time, followed.utc_offset),
        }
        for point in points.values()
    ]
    if explain:
        rows, detail["depths"] = await to_thread(_unpacked, replica, id)
        question = Question(replica.judge(), rows, explain=True)
        [scored] = await wrap_future(replica.predicting.submit(question, 1 + followed.now.reposts))
        detail["explanation"] = scored["explanation"]
    return reply(detail)


@router.delete("/v1/cascades/{id:path}", status_code=204)
def delete_cascade(request: Request, id: str) -> None:
    """Delete a cascade's posts and its review. Its alert, which holds no text, stays."""
    cascades.remove(replica_of(request).database, id)


@router.get("/v1/alerts", response_model=shapes.Alerts)
def list_alerts(
    request: Request, after: Annotated[int, Query(ge=0, lt=2**53)] = 0, limit: Limit = 100
) -> Response:
    """Alerts in the order in which they were raised. A cascade has at most one, ever."""
    alerts = desk.alerts_after(replica_of(request).database, after, limit)
    return reply({"alerts": alerts, "next": alerts[-1]["cursor"] if alerts else after})


async def _read_posts(request: Request, root: str | None = None) -> list[Post]:
    zone = replica_of(request).zone
    return await read_json(
        request, lambda body: [of_stream(one, zone, root) for one in as_list(body, "posts")]
    )


async def _track(replica: Replica, errand: Errand) -> dict[str, Standing]:
    standings = await wrap_future(replica.tracking.submit(errand, 1 + len(errand.posts)))
    for status, count in Counter(post.status or "rejected" for post in errand.posts).items():
        replica.telemetry.posts.labels(status).inc(count)
    return standings


def _require(standings: dict[str, Standing], name: str) -> Standing:
    if name not in standings:
        raise NotFoundError(f"id: there is no cascade {name[:256]!r}.")
    return standings[name]


def _with_receipts(content: dict[str, Any], posts: Sequence[Post], status: int = 200) -> Response:
    content = content | {"posts": [post.answer() for post in posts]}
    if posts and all(post.error for post in posts):
        return reply(content | {"detail": f"Post 1: {posts[0].error}"}, 422)
    return reply(content, status)


def _unpacked(replica: Replica, name: str) -> tuple[list[dict[str, Any]], list[int]]:
    table: pa.Table = desk.whole(replica.database, name)
    layers = layers_of(parents_of(column(table, "reposts")), _DEEPEST)
    return table.to_pylist(), np.bincount(layers)[1:].tolist()
