"""Hands an upload to a worker in pieces, so that it is not in memory a second time.

The worker keeps it in a file without a name, which vanishes however that process ends.
"""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import accumulate
from tempfile import TemporaryFile
from typing import BinaryIO

from core.disk import full_disk_explained
from core.imaging.sources import Source
from core.upload import Upload
from services.workers import Worker, WorkerCrashError

Listing = list[tuple[str, int]]  # each file's name and size
_PIECE_BYTES = 2**24
_reading = threading.Lock()


@cache
def _spool() -> BinaryIO:
    return TemporaryFile()


def _receive(piece: bytearray) -> None:
    with full_disk_explained():
        _spool().write(piece)
        _spool().flush()


def _discard() -> None:
    with suppress(OSError):  # on a full disk, closing tries the last write again
        _spool().close()
    _spool.cache_clear()


@contextmanager
def handed_over(worker: Worker, files: Sequence[Upload]) -> Iterator[Listing]:
    """One upload at a time. Meanwhile `received` works in that worker."""
    try:
        piece = bytearray()
        for file in files:
            for start in range(0, len(file.data), _PIECE_BYTES):
                piece += file.data[start : start + _PIECE_BYTES]
                if len(piece) >= _PIECE_BYTES:
                    worker.call(_receive, piece)
                    piece.clear()
        worker.call(_receive, piece)
        yield [(file.name, len(file.data)) for file in files]
    finally:
        worker.call(_discard)


def _part(start: int, size: int) -> BinaryIO:
    with _reading:
        _spool().seek(start)
        return io.BytesIO(_spool().read(size))


def received(listing: Listing) -> list[Source]:
    """A sole file is a zip, which is read in place."""
    *starts, end = accumulate((size for _, size in listing), initial=0)
    if _spool().tell() != end:
        raise WorkerCrashError("The worker stopped while it was given the upload. Try again.")
    if len(listing) == 1:
        return [Source(*listing[0], _spool)]
    parts = zip(listing, starts, strict=True)
    return [Source(name, size, partial(_part, start, size)) for (name, size), start in parts]
