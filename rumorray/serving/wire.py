"""JSON in and out. The large bodies are read here, so that each item can have its own answer."""

import asyncio
import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Query, Request, Response
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect

from rumorray import limits
from rumorray.errors import UserError
from rumorray.serving.errors import MalformedError, TooLargeError
from rumorray.serving.replica import Replica

Parsed = TypeVar("Parsed")
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]

_QUICK_BYTES = 200_000  # a larger body is checked on a thread, so that other requests go on


def replica_of(request: Request) -> Replica:
    replica: Replica = request.app.state.replica
    return replica


async def read_json(request: Request, check: Callable[[Any], Parsed]) -> Parsed:
    body, most = bytearray(), limits.BODY.value
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise TooLargeError(limits.BODY.refusal("body: it"))
    except ClientDisconnect:
        raise MalformedError("body: it was cut short.") from None

    def parse() -> Parsed:
        try:
            value = json.loads(body)  # unlike orjson, it takes a text that was cut through an emoji
        except (ValueError, RecursionError) as error:
            raise MalformedError(f"body: it is not JSON in UTF-8 ({error}).") from None
        return check(value)

    return parse() if len(body) < _QUICK_BYTES else await asyncio.to_thread(parse)


def as_list(value: Any, of: str) -> list[Any]:
    """One object stands for a list of one."""
    if not isinstance(value, list | dict):
        raise UserError(f"body: send a list of {of}, each an object.")
    items = value if isinstance(value, list) else [value]
    if len(items) > limits.RECORDS.value:
        raise TooLargeError(limits.RECORDS.refusal("body: the list"))
    return items


def reply(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


def takes(shape: Any) -> dict[str, Any]:
    """Describes, for OpenAPI, a body that the route reads itself."""
    schema = TypeAdapter(shape).json_schema(ref_template="#/components/schemas/{model}")
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
