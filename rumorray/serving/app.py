"""The FastAPI application of one replica. It needs no Ray."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from rumorray.errors import UserError
from rumorray.serving import shapes
from rumorray.serving.errors import RefusedError
from rumorray.serving.guard import Guard
from rumorray.serving.reference import complete_openapi, reference_page
from rumorray.serving.replica import Replica
from rumorray.serving.routes import live, reviewing, scoring
from rumorray.serving.settings import ServerSettings
from rumorray.serving.store import claims
from rumorray.settings import describe_error

_PAGE = Path(__file__).with_name("page")


def create_app(settings: ServerSettings) -> FastAPI:
    replica = Replica(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await to_thread(replica.start)
        yield
        await to_thread(replica.stop)

    app = FastAPI(
        title="rumorray",
        version=version("rumorray"),
        description="A score is a reason to check a post, not a finding that it is false.",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages load their scripts from other hosts
        redoc_url=None,
        exception_handlers={UserError: _refuse, RequestValidationError: _refuse},
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": shapes.Refusal, "description": "Refused"},
            503: {"model": shapes.Refusal, "description": "Overloaded: send it again"},
        },
    )
    app.state.replica = replica
    token = settings.token.get_secret_value() if settings.token else None
    app.add_middleware(Guard, token=token, telemetry=replica.telemetry)
    # An id may hold slashes, so the routes that go on after one must come first.
    for router in (scoring.router, reviewing.router, live.router):
        app.include_router(router)

    @app.get("/healthz")
    def health() -> dict[str, str]:
        """200 if this replica has its models and reaches the store."""
        claims.revision(replica.database)
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Every replica's metrics, for Prometheus."""
        return Response(replica.telemetry.page(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return HTMLResponse(reference_page(app.openapi()))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=_PAGE), name="page")
    complete_openapi(app.openapi(), with_token=bool(token))
    return app


async def _refuse(_: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = UserError(f"{describe_error(first | {'loc': first['loc'][1:]})}.")
    status = error.status if isinstance(error, RefusedError) else 422
    detail = str(error).encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status == 503 else None)
