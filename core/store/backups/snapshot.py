"""Holds one moment of a home that is in use, for as long as its backup takes.

A finished file is never changed in place, so a hard link keeps it as it was, at no cost in space.
"""

import shutil
import stat
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from core.disk import PARTIAL_SUFFIX, whole_file
from core.home import home
from core.store.backups.layout import WITHOUT_ROWS
from core.store.backups.rows import tables_of, write_rows
from core.store.database import open_backend, transaction
from core.store.files import new_id
from core.store.scratch import NAMED_BY_ROWS


@dataclass(frozen=True)
class Snapshot:
    """Where each is held meanwhile."""

    tables: dict[str, Path]
    files: dict[str, Path]  # by path from the home folder


class _Version(NamedTuple):
    file: Path
    inode: int
    size: int
    changed_ns: int


def _lasts(name: str) -> bool:
    return not (name.endswith((PARTIAL_SUFFIX, ".lock")) or name.startswith("."))


def _entries(folder: Path) -> list[Path]:
    """Not by glob or walk, which pass over a folder that they may not read."""
    try:
        return [entry for entry in folder.iterdir() if _lasts(entry.name)]
    except FileNotFoundError:
        return []


def _versions_in(entry: Path) -> set[_Version]:
    try:
        status = entry.stat()
    except FileNotFoundError:
        return set()
    if stat.S_ISDIR(status.st_mode):
        return {version for inner in _entries(entry) for version in _versions_in(inner)}
    return {_Version(entry, status.st_ino, status.st_size, status.st_mtime_ns)}


def _keep(file: Path, at: Path) -> None:
    try:
        at.hardlink_to(file.resolve())
    except OSError:  # the file system has no hard links, or the file lies on another
        with file.open("rb") as source, whole_file(at) as copy:
            shutil.copyfileobj(source, copy)


class _Holder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: defaultdict[Path, dict[_Version, Path]] = defaultdict(dict)

    def hold(self, entry: Path) -> dict[Path, Path]:
        """A study, a model or the like, as it is now. What changes meanwhile is taken again."""
        held = self._held[entry]
        while (versions := _versions_in(entry)) != held.keys():
            for outdated in held.keys() - versions:
                held.pop(outdated).unlink()
            for version in versions - held.keys():
                with suppress(FileNotFoundError):
                    _keep(version.file, at := self._folder / new_id())
                    held[version] = at
        return {version.file: at for version, at in held.items()}


def take_snapshot(folder: Path) -> Snapshot:
    root, backend, holder = home(), open_backend(), _Holder(folder)
    tables, held = {}, dict[Path, Path]()
    for area in NAMED_BY_ROWS:
        for entry in _entries(root / area):
            holder.hold(entry)  # ahead, so that writers wait only for what has changed since
    with backend.faults_explained(), backend.engine.connect() as moment:
        # Files are written before their rows and removed after them. So while no row can change,
        # every file that a row names is there.
        with transaction(write=True):
            backend.stand_still(moment)
            for area, column in NAMED_BY_ROWS.items():
                ids = set(moment.scalars(select(column)))
                for entry in _entries(root / area):
                    held |= holder.hold(entry) if entry.stem in ids else {}
        for table in tables_of(moment):
            tables[table.name] = folder / table.name
            with tables[table.name].open("wb") as file:
                write_rows(moment, table, file)
    for area in WITHOUT_ROWS:
        for entry in _entries(root / area):
            held |= holder.hold(entry)
    return Snapshot(tables, {f.relative_to(root).as_posix(): held[f] for f in sorted(held)})
