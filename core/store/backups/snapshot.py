"""Holds one moment of a home that is in use, for as long as its backup takes.

A finished file is never changed in place, so a hard link keeps it as it was, at no cost in space.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from core.disk import PARTIAL_SUFFIX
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


def _lasts(name: str) -> bool:
    return not (name.endswith((PARTIAL_SUFFIX, ".lock")) or name.startswith("."))


def _files_in(entry: Path) -> set[Path]:
    """Unlike rglob, walk passes over a folder that has just gone."""
    inner = {Path(at, name) for at, _, names in os.walk(entry) for name in filter(_lasts, names)}
    return {entry} if entry.is_file() else inner


def _hold(entry: Path, folder: Path) -> dict[Path, Path]:
    """A study, a model or the like. If it changes meanwhile it is taken again, so never in part."""
    held: dict[Path, Path] = {}
    while (files := _files_in(entry)) != held.keys():
        held = {file: link for file, link in held.items() if file in files}
        for file in files - held.keys():
            with suppress(FileNotFoundError):
                (link := folder / new_id()).hardlink_to(file)
                held[file] = link
    return held


def _entries(area: Path) -> list[Path]:
    return [entry for entry in area.glob("*") if _lasts(entry.name)]


def take_snapshot(folder: Path) -> Snapshot:
    root, backend, tables, held = home(), open_backend(), {}, dict[Path, Path]()
    with backend.faults_explained(), backend.engine.connect() as moment:
        # Files are written before their rows and removed after them. So while no row can change,
        # every file that a row names is there.
        with transaction(write=True):
            backend.stand_still(moment)
            for area, column in NAMED_BY_ROWS.items():
                ids = set(moment.scalars(select(column)))
                for entry in _entries(root / area):
                    held |= _hold(entry, folder) if entry.stem in ids else {}
        for table in tables_of(moment):
            tables[table.name] = folder / table.name
            with tables[table.name].open("wb") as file:
                write_rows(moment, table, file)
    for area in WITHOUT_ROWS:
        for entry in _entries(root / area):
            held |= _hold(entry, folder)
    return Snapshot(tables, {f.relative_to(root).as_posix(): held[f] for f in sorted(held)})
