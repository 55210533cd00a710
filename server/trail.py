"""The audit trail as a file, for the admin alone."""

from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.errors import ChestrankError
from server.download import download
from services.trail_reading import Sieve, trail_csv


def _trail(request: Request) -> Response:
    try:
        sieve = TypeAdapter(Sieve).validate_python(dict(request.query_params))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ChestrankError(f"{fault['loc'][0]}: {fault['msg']}.") from None
    return download(trail_csv(request.user, sieve), "trail.csv")


ROUTES = [Route("/trail.csv", _trail)]
