"""The pages that answer without a sign-in. They are plain forms, as they must set a cookie."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from core.addresses import app_path, app_url
from core.errors import ChestrankError
from server.cookies import cookie_terms
from services import accounts, single_sign_on, throttle
from services.accounts import SIGN_IN_COOKIE
from services.credentials import SHORTEST_PASSWORD
from services.provider import ProviderError, configured_provider
from services.roles import NotAllowedError, Role
from services.single_sign_on import Departure
from services.templates import render_html
from services.throttle import TooManyGuessesError, Visitor

BROWSER_COOKIE, _STATE_COOKIE = "chestrank-browser", "chestrank-state"
_BACK = "/sign-in/back"
_LARGEST_FIELD_BYTES = 4096
# Neither a crowd of sign-ins nor a silent provider may take the threads that serve everyone.
_PASSWORD_LANE, _PROVIDER_LANE = ThreadPoolExecutor(4), ThreadPoolExecutor(8)


@dataclass(frozen=True)
class _Form:
    name: str
    password: str
    by_provider: bool


def _page(
    title: str, form: str | None, name: str = "", error: ChestrankError | None = None, to: str = ""
) -> Response:
    offered = configured_provider() is not None
    values = {"name": name, "error": error, "to": to, "shortest_password": SHORTEST_PASSWORD}
    html = render_html("sign_in.html", title=title, form=form, single_sign_on=offered, **values)
    response = HTMLResponse(html, 400 if error else 200, {"Cache-Control": "no-store"})
    if isinstance(error, TooManyGuessesError):
        response.status_code, response.headers["Retry-After"] = 429, str(error.wait_seconds)
    elif isinstance(error, ProviderError):
        response.status_code = 502
    return response


def _visitor(request: Request) -> Visitor:
    address = request.client.host if request.client else ""
    return Visitor(address, request.cookies.get(BROWSER_COOKIE, ""))


def _back_to(request: Request) -> str:
    return app_url(_BACK, f"{request.url.scheme}://{request.url.netloc}")


def _admit(request: Request, token: str) -> Response:
    # Tabs that are open would go on with the sign-in whose cookie this replaces.
    if replaced := request.cookies.get(SIGN_IN_COOKIE):
        accounts.sign_out(replaced, "of an earlier sign-in, replaced in its browser")
    response, terms = RedirectResponse(app_path("/"), status_code=303), cookie_terms(request)
    response.set_cookie(SIGN_IN_COOKIE, token, int(accounts.SIGN_IN_LIFE.total_seconds()), **terms)
    if account := accounts.signed_in(token):
        browser = throttle.remember_browser(_visitor(request), account.id)
        life = int(throttle.BROWSER_LIFE.total_seconds())
        response.set_cookie(BROWSER_COOKIE, browser, life, **terms)
    return response


def _send_off(request: Request, departure: Departure) -> Response:
    """A page that moves on, since form-action would stop a form's redirect to another host."""
    response = _page("Taking you to single sign-on", None, to=departure.address)
    life = int(single_sign_on.HANDSHAKE_LIFE.total_seconds())
    response.set_cookie(_STATE_COOKIE, departure.state, life, **cookie_terms(request))
    return response


def _in(lane: ThreadPoolExecutor, work: Callable[[], Response]) -> Awaitable[Response]:
    return asyncio.wrap_future(lane.submit(work))


async def _serve(
    request: Request, page: Callable[..., Response], act: Callable[[_Form], Response], name: str
) -> Response:
    if request.method != "POST":
        return page(name)
    sent = await request.form(max_files=0, max_fields=3, max_part_size=_LARGEST_FIELD_BYTES)
    form = _Form(str(sent.get("name", "")), str(sent.get("password", "")), "provider" in sent)
    try:
        return await _in(_PROVIDER_LANE if form.by_provider else _PASSWORD_LANE, partial(act, form))
    except ChestrankError as error:
        return page(name or form.name, error)


async def sign_in(request: Request) -> Response:
    def act(form: _Form) -> Response:
        if form.by_provider:
            return _send_off(request, single_sign_on.begin_sign_in(_back_to(request)))
        return _admit(request, accounts.sign_in(form.name, form.password, _visitor(request)))

    return await _serve(request, partial(_page, "Sign in", "sign-in"), act, "")


async def join(request: Request) -> Response:
    token = request.path_params["token"]

    def act(form: _Form) -> Response:
        if form.by_provider:
            departure = single_sign_on.begin_joining(_back_to(request), token, form.name)
            return _send_off(request, departure)
        return _admit(request, accounts.join(token, form.name, form.password))

    try:
        link = await run_in_threadpool(accounts.open_link, token)
    except ChestrankError as error:
        return _page("This link no longer works", None, error=error)
    if link.existing_name:
        page = partial(_page, "Set a new password", "reset")
    elif link.role is Role.ADMIN:
        page = partial(_page, "Create the admin account", "join")
    else:
        page = partial(_page, f"You are invited as {link.role}", "join")
    return await _serve(request, page, act, link.existing_name or "")


async def connect(request: Request) -> Response:
    def act(form: _Form) -> Response:
        proof = (form.password, _visitor(request))
        departure = single_sign_on.begin_connecting(request.user, _back_to(request), *proof)
        return _send_off(request, departure)

    page = partial(_page, "Connect single sign-on", "connect")
    return await _serve(request, page, act, request.user.name)


async def come_back(request: Request) -> Response:
    def act() -> Response:
        state, code = request.query_params.get("state"), request.query_params.get("code", "")
        if "error" in request.query_params:  # some providers send it with no state
            raise ProviderError("did not let you in")
        if not state or state != request.cookies.get(_STATE_COOKIE):
            raise NotAllowedError(single_sign_on.STALE)
        return _admit(request, single_sign_on.finish(_back_to(request), state, code, request.user))

    try:
        return await _in(_PROVIDER_LANE, act)
    except ChestrankError as error:
        return _page("Single sign-on did not work", None, error=error)


def sign_out(request: Request) -> Response:
    accounts.sign_out(request.cookies[SIGN_IN_COOKIE])
    response = RedirectResponse(app_path("/sign-in"), status_code=303)
    response.delete_cookie(SIGN_IN_COOKIE, **cookie_terms(request))
    return response


ROUTES = [
    Route("/sign-in", sign_in, methods=["GET", "POST"]),
    Route(_BACK, come_back),
    Route("/join/{token}", join, methods=["GET", "POST"]),
    Route("/connect", connect, methods=["GET", "POST"]),
    Route("/sign-out", sign_out, methods=["POST"]),
]
