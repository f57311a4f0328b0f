"""Who may use the server, and the headers that keep a browser's other pages out."""

import hmac
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rumorray.serving.settings import TOKEN_VARIABLE
from rumorray.serving.telemetry import Telemetry

# These hold no data. The page must load in order to ask for the token.
_OPEN = ("/", "/healthz", "/docs", "/openapi.json")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; base-uri 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Around the whole application. It also counts and times what passes."""

    def __init__(self, app: ASGIApp, token: str | None, telemetry: Telemetry) -> None:
        self._app, self._token, self._telemetry = app, token, telemetry

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            return await (self._refusal(scope) or self._app)(scope, receive, marked)
        finally:
            route = scope.get("route")
            name = getattr(route, "name", "other")
            self._telemetry.requests.labels(name, status).inc()
            self._telemetry.seconds.labels(name).observe(time.perf_counter() - began)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), Headers(scope=scope)
        if path in _OPEN or path.startswith("/page/"):
            return None
        if self._token:
            scheme, _, borne = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and hmac.compare_digest(
                borne.strip().encode(), self._token.encode()
            ):
                return None
            why = "Authorization: send the server's token, as `Bearer TOKEN`."
            return JSONResponse({"detail": why}, 401, {"WWW-Authenticate": "Bearer"})
        # The name is checked too, as another site can point its own name at this machine.
        host = headers.get("host", "")
        if not (is_loopback((scope.get("client") or [""])[0]) and is_loopback(_name_in(host))):
            why = f"Host: only this machine is answered, unless the server has a {TOKEN_VARIABLE}."
            return JSONResponse({"detail": why}, 403)
        foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
        if foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return JSONResponse({"detail": "Origin: another site's page is not answered."}, 403)
        return None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
