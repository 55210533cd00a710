"""Writes that a crash or a full disk cannot leave half done."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from core.errors import StorageError

PARTIAL_SUFFIX = ".partial"
DISK_FULL = "The disk is full, so this could not be saved. Free some space, and try again."
_RESERVE_BYTES = 16 << 20


def _means_full(error: BaseException | None) -> bool:
    """Torch raises an error of its own while handling the system's."""
    if isinstance(error, OSError):
        # NumPy reports a short write without its number.
        short_write = error.errno is None and " requested and " in str(error)
        return short_write or error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, RuntimeError) and _means_full(error.__context__)


@contextmanager
def full_disk_explained() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        if _means_full(error):
            raise StorageError(DISK_FULL) from None
        raise


def _leave_room(folder: Path) -> None:
    """For the database, so that people can still sign in, answer, and delete to make room."""
    usage = shutil.disk_usage(folder)
    if usage.free < min(_RESERVE_BYTES, usage.total // 20):
        raise StorageError(DISK_FULL)


def exists(path: Path) -> bool:
    """`Path.exists` takes a file that cannot be reached for one that is gone. This raises."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def sync(path: Path) -> None:
    """Puts a file's bytes, or the names in a folder, beyond the reach of a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """The file has its name only once it is whole. A power cut may still undo the naming."""
    partial = path.with_name(uuid.uuid4().hex + PARTIAL_SUFFIX)
    with full_disk_explained():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _leave_room(path.parent)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
