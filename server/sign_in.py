"""The pages that answer without a sign-in. They are plain forms, as they must set a cookie."""

from collections.abc import Callable
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from core.addresses import app_path
from core.errors import ChestrankError
from server.cookies import cookie_terms
from services import accounts
from services.accounts import SIGN_IN_COOKIE
from services.roles import Role
from services.templates import render_html

_LARGEST_FIELD_BYTES = 4096


def _page(title: str, form: str | None, name: str = "", error: str = "") -> Response:
    values = {"name": name, "error": error, "shortest_password": accounts.SHORTEST_PASSWORD}
    html = render_html("sign_in.html", title=title, form=form, **values)
    return HTMLResponse(html, 400 if error else 200, {"Cache-Control": "no-store"})


async def _submit(
    request: Request, enter: Callable[[str, str], str], page: Callable[[str, str], Response]
) -> Response:
    form = await request.form(max_files=0, max_fields=2, max_part_size=_LARGEST_FIELD_BYTES)
    name, password = str(form.get("name", "")), str(form.get("password", ""))
    try:
        token = await run_in_threadpool(enter, name, password)
    except ChestrankError as error:
        return page(name, str(error))
    response = RedirectResponse(app_path("/"), status_code=303)
    response.set_cookie(
        SIGN_IN_COOKIE,
        token,
        max_age=int(accounts.SIGN_IN_LIFE.total_seconds()),
        **cookie_terms(request),
    )
    return response


async def sign_in(request: Request) -> Response:
    page = partial(_page, "Sign in", "sign-in")
    return await _submit(request, accounts.sign_in, page) if request.method == "POST" else page()


async def join(request: Request) -> Response:
    token = request.path_params["token"]
    try:
        link = await run_in_threadpool(accounts.open_link, token)
    except ChestrankError as error:
        return _page("This link no longer works", None, error=str(error))
    if link.existing_name:
        page = partial(_page, "Set a new password", "reset")
    elif link.role is Role.ADMIN:
        page = partial(_page, "Create the admin account", "join")
    else:
        page = partial(_page, f"You are invited as {link.role}", "join")
    if request.method == "POST":
        return await _submit(request, partial(accounts.join, token), page)
    return page(link.existing_name or "")


def sign_out(request: Request) -> Response:
    accounts.sign_out(request.cookies[SIGN_IN_COOKIE])
    response = RedirectResponse(app_path("/sign-in"), status_code=303)
    response.delete_cookie(SIGN_IN_COOKIE, **cookie_terms(request))
    return response


ROUTES = [
    Route("/sign-in", sign_in, methods=["GET", "POST"]),
    Route("/join/{token}", join, methods=["GET", "POST"]),
    Route("/sign-out", sign_out, methods=["POST"]),
]
