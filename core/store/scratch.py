"""Work in progress, which is cleared away however its process ends.

Each piece has a token, and its process holds the token's lock. The system frees that when the
process dies, so `sweep` can tell what was abandoned from what is under way. Nothing is ever
removed just for having no row: an outdated database must not cost anyone their scans.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import select

from core.disk import PARTIAL_SUFFIX, exists, full_disk_explained, sync
from core.errors import StorageError
from core.home import home
from core.store.database import transaction
from core.store.files import make_folder, move, new_id
from core.store.panel_tables import PublicationRow
from core.store.run_tables import RunRow
from core.store.tables import BenchmarkRow, StudyRow

# Each entry of these folders is named by the id of a row.
NAMED_BY_ROWS = {
    "studies": StudyRow.id,
    "benchmarks": BenchmarkRow.id,
    "published": PublicationRow.id,
    "runs": RunRow.id,
}
_ABANDONED_SECONDS = 600


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _settle(token: Path) -> None:
    if marks := list(token.parent.glob(f"{token.name}.mark.*")):
        with transaction(write=True) as database:
            for number, mark in enumerate(marks):
                area, name = mark.name.split(".", 3)[2:]
                column, path = NAMED_BY_ROWS[area], home() / area / name
                if exists(path) and not database.scalar(select(column).where(column == path.stem)):
                    move(path, token.with_suffix(f".removed-{number}"))
    for path in sorted(token.parent.glob(f"{token.name}.*"), key=lambda p: p.suffix == ".lock"):
        remove(path)


@contextmanager
def _token() -> Iterator[Path]:
    token = home() / "scratch" / new_id()
    with full_disk_explained():
        make_folder(token.parent)
        with FileLock(token.with_suffix(".lock")):
            try:
                yield token
            finally:
                with suppress(StorageError, OSError):  # a later sweep finishes it
                    _settle(token)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the home's disk, from which finished work is moved into place."""
    with _token() as token:
        (folder := token.with_suffix(".work")).mkdir()
        yield folder


@contextmanager
def pending(*paths: Path) -> Iterator[None]:
    """Around adding or deleting their rows. In the end, each path that has no row is removed."""
    with _token() as token:
        for path in paths:
            # An empty file, so that a full disk does not stand in the way of deleting.
            token.with_suffix(f".mark.{path.parent.name}.{path.name}").touch()
        sync(token.parent)
        yield


def discard_folder(folder: Path) -> None:
    """It goes whole, in one rename."""
    with _token() as token:
        move(folder, token.with_suffix(".removed"))


def sweep() -> None:
    """Clears away what killed processes left, and nothing that a living one is using."""
    folder = home() / "scratch"
    # A lock that stands alone may be about to be taken.
    for name in {p.name.partition(".")[0] for p in folder.glob("*") if p.suffix != ".lock"}:
        with suppress(Timeout), FileLock(folder / f"{name}.lock", timeout=0):
            _settle(folder / name)
    for lock in filter(_is_abandoned, folder.glob("*.lock")):
        with suppress(Timeout), FileLock(lock, timeout=0):
            _settle(lock.with_suffix(""))
    for area in *NAMED_BY_ROWS, "cache", "backbones":
        with suppress(FileNotFoundError):  # a folder was deleted meanwhile
            for file in filter(_is_abandoned, (home() / area).rglob(f"*{PARTIAL_SUFFIX}")):
                file.unlink()


def _is_abandoned(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime > _ABANDONED_SECONDS
    except FileNotFoundError:
        return False
