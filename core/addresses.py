"""Where people reach the app. Every address of its own that it writes is made here."""

import os
import re

from core.errors import ChestrankError

URL_VARIABLE = "CHESTRANK_URL"
_URL = re.compile(r"(https?://[\w.:\[\]-]+)((?:/[\w~-][\w.~-]*)*)/?", re.ASCII)


def _origin_and_sub_path() -> tuple[str, str]:
    if not (url := os.environ.get(URL_VARIABLE)):
        return "", ""
    if not (parts := _URL.fullmatch(url)):
        raise ChestrankError(
            f"{URL_VARIABLE} is {url!r}. Give the address that people open, "
            "such as https://imaging.example.org/chestrank."
        )
    return parts[1], parts[2]


def sub_path() -> str:
    """Such as /chestrank, and empty at the root."""
    return _origin_and_sub_path()[1]


def app_path(path: str) -> str:
    """A route's path, such as /sign-in, as a browser must ask for it."""
    return sub_path() + path


def app_url(path: str, origin: str) -> str:
    """A whole link. `origin`, such as http://127.0.0.1:8501, counts if no address is set."""
    return (_origin_and_sub_path()[0] or origin) + app_path(path)
