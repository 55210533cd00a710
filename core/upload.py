"""A file that came through the browser. It is read from memory, and is never stored."""

from typing import NamedTuple


class Upload(NamedTuple):
    name: str
    data: bytes
