"""Looks through a home for what a kill may have spoilt."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sqlalchemy import select

from core.home import home
from core.store.database import transaction
from core.store.files import pixels_file
from core.store.scratch import NAMED_BY_ROWS
from core.store.tables import StudyRow


def _read_zip(file: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        if name := archive.testzip():
            raise ValueError(name)


def _read_picture(file: Path) -> None:
    with Image.open(file) as picture:
        picture.load()


_READERS = {
    ".npy": np.load,
    ".npz": _read_zip,
    ".checkpoint": _read_zip,
    ".json": lambda file: json.loads(file.read_bytes()),
    ".jpg": _read_picture,
}


def _passes_for_whole(file: Path) -> bool:
    """A job's model counts only once its outcome is there."""
    parts = file.relative_to(home()).parts
    if parts[0] == "runs" and parts[3:4] == ("model",):
        return home().joinpath(*parts[:3], "outcome.npz").exists()
    return parts[0] != "scratch"


class Inspector:
    def __init__(self) -> None:
        self.read: set[tuple[Path, int]] = set()

    def half_written(self) -> Iterator[str]:
        """Each version of a file is read to its end, once. Nothing may be writing meanwhile."""
        for file in home().rglob("*"):
            version = file, file.stat().st_mtime_ns
            if file.suffix in _READERS and version not in self.read and _passes_for_whole(file):
                self.read.add(version)
                try:
                    _READERS[file.suffix](file)
                except OSError, ValueError, EOFError, zipfile.BadZipFile:
                    yield f"{file.relative_to(home())} is half written."
        with transaction() as database:
            for study_id in database.scalars(select(StudyRow.id)):
                if not pixels_file(study_id).exists():
                    yield f"Study {study_id} has no pixels."


def leftovers() -> list[str]:
    """What has no row, and work that nobody is doing."""
    found = [path for path in (home() / "scratch").glob("*") if path.suffix != ".lock"]
    with transaction() as database:
        for area, column in NAMED_BY_ROWS.items():
            ids = set(database.scalars(select(column)))
            found += [path for path in (home() / area).glob("*") if path.stem not in ids]
    return [f"{path.relative_to(home())} was left behind." for path in found]
