"""Splits a multipart reply (RFC 2046 5.1) into its files, as it arrives."""

from collections.abc import Iterable, Iterator
from email.message import Message

from python_multipart import MultipartParser

from core.errors import ChestrankError
from services.pacs.faults import CUT_SHORT
from services.pacs.records import NOT_DICOMWEB

_MOST_HEADERS = 64


def parts_of(content_type: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    header = Message()
    header["Content-Type"] = content_type
    if not (boundary := header.get_boundary()):
        raise ChestrankError(NOT_DICOMWEB)
    pieces: list[bytes] = []
    finished: list[bytes] = []
    is_whole = False

    def end_part() -> None:
        finished.append(b"".join(pieces))
        pieces.clear()

    def end() -> None:
        nonlocal is_whole
        is_whole = True

    parser = MultipartParser(
        boundary,
        {
            "on_part_data": lambda data, start, stop: pieces.append(data[start:stop]),
            "on_part_end": end_part,
            "on_end": end,
        },
        max_header_count=_MOST_HEADERS,
    )
    for chunk in chunks:
        parser.write(chunk)
        yield from finished
        finished.clear()
    if not is_whole:
        raise ChestrankError(CUT_SHORT)
