"""Carries requests to one PACS. No reply may redirect, run on without end or arrive unchecked."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from core.errors import ChestrankError
from services.pacs.endpoint import Endpoint
from services.pacs.faults import TOO_SLOW, check_status

# They log URLs, which hold the search terms and UIDs, and whatever the PACS warns of.
for _library in "dicomweb_client", "retrying", "urllib3":
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)

_CHUNK_BYTES = 2**20


@dataclass
class Allowance:
    """What is left for all the replies that make up one search, or one pull."""

    bytes_left: int
    seconds: float
    too_large: str
    on_bytes: Callable[[int], None] = lambda _count: None

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + self.seconds

    def check(self, coming_bytes: int) -> None:
        if coming_bytes > self.bytes_left:
            raise ChestrankError(self.too_large)
        if time.monotonic() > self._deadline:
            raise ChestrankError(TOO_SLOW)

    def spend(self, count: int) -> None:
        self.check(count)
        self.bytes_left -= count
        self.on_bytes(count)


class Transport(HTTPAdapter):
    def __init__(self, endpoint: Endpoint, allowance: Allowance) -> None:
        self._endpoint, self.allowance = endpoint, allowance
        super().__init__()

    def session(self) -> requests.Session:
        session = requests.Session()
        # A proxy named in the environment would be shown the credentials and the search.
        session.trust_env = False
        if self._endpoint.authorization:
            session.headers["Authorization"] = self._endpoint.authorization
        for scheme in "http://", "https://":
            session.mount(scheme, self)
        return session

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        if self._endpoint.address.lower().startswith("https"):
            options["ssl_context"] = self._endpoint.tls()
        super().init_poolmanager(*arguments, **options)

    def send(
        self, request: requests.PreparedRequest, *arguments: Any, **options: Any
    ) -> requests.Response:
        request.headers.pop("Host", None)  # dicomweb-client's lacks the port
        # A query may hold these bare (RFC 3986 3.4), and Debian's Orthanc decodes no escape.
        request.url = str(request.url).replace("%2A", "*").replace("%2F", "/")
        response = super().send(request, *arguments, **options)
        try:
            check_status(response.status_code)  # here, before the session would follow a redirect
            self.allowance.check(response.raw.length_remaining or 0)
        except ChestrankError:
            response.close()
            raise
        response.iter_content = partial(self._metered, response)  # type: ignore[method-assign]
        return response

    def _metered(self, response: requests.Response, *_size: Any, **_options: Any) -> Iterator[Any]:
        with response:
            # read1 returns what has come, so a trickle still meets the deadline.
            while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
                self.allowance.spend(len(chunk))
                yield chunk
