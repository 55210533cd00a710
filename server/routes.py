"""Every route of ours. Behind the gate, `request.user` is the signed-in account."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from core.errors import ChestrankError, StorageError
from server import cohorts, exports, health, sign_in, studies, trail
from services.roles import NotAllowedError


def _refuse(_request: Request, error: Exception) -> Response:
    if isinstance(error, StorageError):
        return PlainTextResponse(str(error), 503)
    return PlainTextResponse(str(error), 404 if isinstance(error, NotAllowedError) else 400)


ROUTES = [
    *studies.ROUTES,
    *trail.ROUTES,
    *sign_in.ROUTES,
    *exports.ROUTES,
    *cohorts.ROUTES,
    *health.ROUTES,
]
ERROR_HANDLERS = {ChestrankError: _refuse}
