"""Files under the home folder. A file has its name only once it is whole."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from core.disk import full_disk_explained, sync, whole_file
from core.errors import ChestrankError
from core.home import home
from core.imaging.scan import Scan


def new_id() -> str:
    return uuid.uuid4().hex


def study_folder(study_id: str) -> Path:
    return home() / "studies" / study_id


def pixels_file(study_id: str) -> Path:
    return study_folder(study_id) / "pixels.npy"


def open_scan(study_id: str, record: dict[str, Any]) -> Scan:
    """The pixels are mapped from their file, not read."""
    try:
        return Scan.from_dict(np.load(pixels_file(study_id), mmap_mode="r"), record)
    except FileNotFoundError:
        raise ChestrankError("That study has been deleted, or its pixels are missing.") from None


def heat_file(study_id: str, weights_hash: str, method: str) -> Path:
    return study_folder(study_id) / f"heat-{weights_hash}-{method}.npy"


def predictions_file(benchmark_id: str) -> Path:
    return home() / "benchmarks" / f"{benchmark_id}.npz"


def make_folder(folder: Path) -> None:
    """Each new folder's name is synced, or a power cut would take its files with it."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700 if folder == home() else 0o777, exist_ok=True)
        sync(folder.parent)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Once this ends the file outlasts a power cut, so a row may name it."""
    with full_disk_explained():
        make_folder(path.parent)
        with whole_file(path) as file:
            yield file
        sync(path.parent)


def sync_tree(folder: Path) -> None:
    """For a folder that was filled by plain writes."""
    for path in *folder.rglob("*"), folder, folder.parent:
        sync(path)


def move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    source.rename(target)
    for folder in {source.parent, target.parent}:
        sync(folder)


def save_array(path: Path, array: NDArray[Any]) -> None:
    with writing(path) as file:
        np.save(file, array)
