"""The terms on which the app's cookies are set and deleted."""

from typing import TypedDict

from starlette.requests import Request

from core.addresses import app_url, sub_path


class Terms(TypedDict):
    path: str
    secure: bool
    httponly: bool


def cookie_terms(request: Request) -> Terms:
    """An https address makes them Secure even where the proxy's headers are not trusted."""
    url = app_url("", f"{request.url.scheme}://")
    return Terms(path=sub_path() or "/", secure=url.startswith("https:"), httponly=True)
