"""Stands before every request and websocket. Without a sign-in, only the sign-in pages answer."""

import re
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.addresses import app_path
from server.sub_path import route_path
from services.accounts import SIGN_IN_COOKIE, signed_in
from services.roles import Account

_PUBLIC_PATH = re.compile(r"/sign-in|/join/[\w-]+|/health|/_stcore/health", re.ASCII)
_POLICY_VIOLATION = 1008
_HEADERS = {
    # Whatever reaches a page, the browser loads nothing from another host.
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; object-src 'none'; "
        "base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def _account(connection: HTTPConnection) -> Account | None:
    return await run_in_threadpool(signed_in, connection.cookies.get(SIGN_IN_COOKIE, ""))


def _from_another_site(connection: HTTPConnection) -> bool:
    origin = connection.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != connection.headers.get("host")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(HTTPConnection(scope), receive, send)
        else:
            await self._http(HTTPConnection(scope), receive, send)

    async def _http(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request.scope["user"] = await _account(request)
        if _from_another_site(request):
            answer: ASGIApp = Response(status_code=403)
        elif request.user or _PUBLIC_PATH.fullmatch(route_path(request.scope)):
            answer = self.app
        elif "text/html" in request.headers.get("accept", "") or route_path(request.scope) == "/":
            answer = RedirectResponse(app_path("/sign-in"), status_code=303)
        else:
            answer = Response(status_code=401)
        await answer(request.scope, receive, send_with_headers)

    async def _websocket(self, socket: HTTPConnection, receive: Receive, send: Send) -> None:
        async def receive_while_signed_in() -> Message:
            message = await receive()
            if message["type"] == "websocket.receive" and not await _account(socket):
                await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
                return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}
            return message

        allowed = not _from_another_site(socket) and await _account(socket)
        answer = self.app if allowed else WebSocketClose(_POLICY_VIOLATION)
        await answer(socket.scope, receive_while_signed_in, send)
