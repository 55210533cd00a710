"""Stands before every request and websocket. Without a sign-in, only the sign-in pages answer."""

import asyncio
import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from core.addresses import app_path
from core.errors import StorageError
from server.cross_site import from_another_site
from server.sub_path import route_path
from services.accounts import SIGN_IN_COOKIE, signed_in
from services.roles import Account

_PUBLIC_PATH = re.compile(r"/sign-in(/back)?|/join/[\w-]+|/health|/_stcore/health", re.ASCII)
_POLICY_VIOLATION, _TRY_AGAIN_LATER = 1008, 1013
_IDLE_SECONDS = 2
# Named in config.toml. By it, Streamlit gives a tab's session back only to the same account.
_ACCOUNT_HEADER = "X-Chestrank-Account"
_FOREIGN = "Another site sent this request, so it was refused. Open chestrank, and do it there."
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
    token = connection.cookies.get(SIGN_IN_COOKIE)
    return await run_in_threadpool(signed_in, token) if token else None


async def _dismiss(send: Send) -> Message:
    """Streamlit's own redirect message clears the page, which a bare close would leave showing."""
    leave = ForwardMsg()
    leave.auth_redirect.url = app_path("/")
    await send({"type": "websocket.send", "bytes": leave.SerializeToString()})
    await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
    return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}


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

        try:
            request.scope["user"] = await _account(request)
        except StorageError as error:
            await PlainTextResponse(str(error), 503)(request.scope, receive, send_with_headers)
            return
        if from_another_site(request):
            answer: ASGIApp = PlainTextResponse(_FOREIGN, 403)
        elif request.user or _PUBLIC_PATH.fullmatch(route_path(request.scope)):
            answer = self.app
        elif "text/html" in request.headers.get("accept", "") or route_path(request.scope) == "/":
            answer = RedirectResponse(app_path("/sign-in"), status_code=303)
        else:
            answer = Response(status_code=401)
        await answer(request.scope, receive, send_with_headers)

    async def _websocket(self, socket: HTTPConnection, receive: Receive, send: Send) -> None:
        async def receive_while_signed_in() -> Message:
            """The sign-in is looked up before each message, and while the page is idle."""
            coming = asyncio.ensure_future(receive())
            try:
                while True:
                    came, _ = await asyncio.wait([coming], timeout=_IDLE_SECONDS)
                    if came and coming.result()["type"] != "websocket.receive":
                        return coming.result()
                    if not await _account(socket):
                        return await _dismiss(send)
                    if came:
                        return coming.result()
            except StorageError:  # the page connects again by itself
                await send({"type": "websocket.close", "code": _TRY_AGAIN_LATER})
                return {"type": "websocket.disconnect", "code": _TRY_AGAIN_LATER}
            finally:
                coming.cancel()

        try:
            account = None if from_another_site(socket) else await _account(socket)
        except StorageError:
            account = None
        if account:
            MutableHeaders(scope=socket.scope)[_ACCOUNT_HEADER] = str(account.id)
        answer = self.app if account else WebSocketClose(_POLICY_VIOLATION)
        await answer(socket.scope, receive_while_signed_in, send)
