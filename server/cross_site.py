"""Tells the requests that another site has caused, from what the browser says of them."""

import re

from starlette.requests import HTTPConnection

from server.sub_path import route_path

# What a link in an e-mail, or the sign-on provider, may open: screens and forms, but no export.
_ENTRANCE = re.compile(r"/[\w-]*|/join/[\w-]+|/sign-in/back", re.ASCII)


def from_another_site(connection: HTTPConnection) -> bool:
    """A neighbouring subdomain or port is another site, though SameSite cookies reach it.

    Browsers send Origin with every form, upload and websocket, as "null" if they withhold it.
    A request with neither header is a program's, and carries nobody else's cookie.
    """
    headers = connection.headers
    is_visit = (
        connection.scope.get("method") == "GET"
        and headers.get("sec-fetch-dest") == "document"
        and _ENTRANCE.fullmatch(route_path(connection.scope))
    )
    if is_visit:
        return False
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
