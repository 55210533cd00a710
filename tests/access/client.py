"""Our routes behind our gate, in this process, with a stand-in for all of Streamlit's."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient

from server.gate import Gate
from server.routes import ERROR_HANDLERS, ROUTES
from server.sub_path import SubPath
from services.accounts import SIGN_IN_COOKIE

ORIGIN = "http://testserver"


async def _stream(socket):
    await socket.accept()
    await socket.close()


def client(token=None, address="127.0.0.1"):
    streamlit = [
        WebSocketRoute("/_stcore/stream", _stream),
        Route("/{path:path}", lambda _: PlainTextResponse("Streamlit"), methods=["GET", "PUT"]),
    ]
    app = Starlette(
        routes=[*ROUTES, *streamlit],
        middleware=[Middleware(SubPath), Middleware(Gate)],
        exception_handlers=ERROR_HANDLERS,
    )
    cookies = {SIGN_IN_COOKIE: token} if token else None
    return TestClient(app, follow_redirects=False, cookies=cookies, client=(address, 1))
