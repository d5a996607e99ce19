"""HTTP on 127.0.0.1, for this machine's own page and no other."""

import asyncio
import contextlib
import json
import mimetypes
import re
import socket
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sorry_env import SorryError
from sorry_env.internal import as_int

from . import api, pictures, views, workers
from .lobby import Lobby
from .saved_tables import GoneError

MAX_REQUEST_BYTES = 1_000_000
_PORT = 8765
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel may change it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _TooLargeError(SorryError):
    pass


_STATUS: dict[type, int] = {GoneError: 404, api.StaleError: 409, _TooLargeError: 413}


class Server:
    """It listens from the start, and answers once it runs."""

    def __init__(self, lobby: Lobby, port: int | None = None) -> None:
        try:
            self._socket = socket.create_server(
                ("127.0.0.1", _PORT if port is None else as_int(port, "port", 0, 65535))
            )
        except OSError as error:
            if port is not None:
                raise SorryError(f"cannot listen on port {port}: {error.strerror}") from None
            self._socket = socket.create_server(("127.0.0.1", 0))
        self.lobby, self.url = lobby, f"http://127.0.0.1:{self._socket.getsockname()[1]}/"
        self._server = uvicorn.Server(
            uvicorn.Config(_guarded(_app(lobby)), log_level="warning", lifespan="off", ws="none")
        )

    def run(self) -> None:
        threading.Thread(target=self._prepare, daemon=True).start()
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def _prepare(self) -> None:
        """While the browser starts, and the form is filled in."""
        pictures.draw_for_the_form()
        with contextlib.suppress(SorryError):  # The first game will tell.
            workers.prepare(self.lobby.rules)


def _app(lobby: Lobby) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers refuse to run.
    turns = weakref.WeakValueDictionary[str, asyncio.Lock]()

    def route(method: str, path: str, handler: Callable[..., Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                query = request.query_params
                call = api.Call(lobby, await _body(request), time.monotonic(), query.get("since"), query.get("screen"))
                # The requests for one table go in the order of their arrival. No others wait for them.
                key = request.path_params.get("key")
                async with turns.setdefault(key, asyncio.Lock()) if key else contextlib.nullcontext():
                    answer = await run_in_threadpool(handler, call, **request.path_params)
                if callable(answer):
                    answer = await run_in_threadpool(answer)
            except SorryError as error:
                return _json({"error": str(error)}, _STATUS.get(type(error), 400))
            if isinstance(answer, bytes):
                return Response(answer, media_type="image/png", headers={"Cache-Control": "max-age=3600"})
            return _json(answer)

        return Route(path, endpoint, methods=[method])

    return Starlette(
        routes=[
            route("GET", "/art/{name}.png", lambda _, name: pictures.picture(name)),
            route("GET", "/api/places", lambda _: views.places()),
            route("GET", "/api/menu", api.menu),
            route("POST", "/api/seats", api.seats),
            route("GET", "/api/games", api.games),
            route("POST", "/api/games", api.new_game),
            route("GET", "/api/games/{key}", api.game),
            route("DELETE", "/api/games/{key}", api.delete),
            route("POST", "/api/games/{key}/{verb}", api.click),
            route("GET", "/api/facts/{table}", api.facts),
            route("POST", "/api/positions", api.edit),
            route("POST", "/api/hints", api.hints),
            route("POST", "/api/reviews", api.new_review),
            route("GET", "/api/reviews/{review}", api.review),
            route("GET", "/api/reviews/{review}/{event}", api.position),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ]
    )


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, since text from a request or a path may hold halves of characters, which UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")


async def _body(request: Request) -> bytes:
    body, size = bytearray(), 0
    try:
        # What is too much is read and dropped, or the browser would report a broken line instead of our message.
        async for chunk in request.stream():
            size += len(chunk)
            body += chunk if size <= MAX_REQUEST_BYTES else b""
    except ClientDisconnect:
        raise SorryError("the request was cut off") from None
    if size > MAX_REQUEST_BYTES:
        raise _TooLargeError(f"that is larger than the limit of {MAX_REQUEST_BYTES // 10**6} MB")
    return bytes(body)


def _guarded(app: ASGIApp) -> ASGIApp:
    """Another site can make a browser call us: by a name that it points here, or straight from its own page."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        ours = _HOST.fullmatch(host) and headers.get("origin", f"http://{host}") == f"http://{host}"
        refusal = _json({"error": "this server answers only its own page, at 127.0.0.1 or localhost"}, 403)
        await (app if ours else refusal)(scope, receive, send_with_headers)

    return guard
