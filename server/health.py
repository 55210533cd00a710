"""Tells a proxy or container engine whether the app can serve, and nothing more."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from core.errors import ChestrankError
from core.store.database import patient_key

_FRESH = {"Cache-Control": "no-store"}


def _health(_request: Request) -> Response:
    try:
        patient_key()  # a row that every store has
    except ChestrankError:
        return PlainTextResponse("The database does not answer.", 503, _FRESH)
    return PlainTextResponse("ok", 200, _FRESH)


ROUTES = [Route("/health", _health)]
