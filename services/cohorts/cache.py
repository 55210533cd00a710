"""Fills the cache of `models.images`, so that an image is decoded once for each form."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from core.cohorts.cohort import Case
from core.cohorts.looks import Look, look_at, middle_slice
from core.disk import exists, full_disk_explained
from core.errors import ChestrankError
from core.home import home
from core.imaging.scan import Scan
from core.store.database import patient_key
from models.form import FILM, Form
from models.images import CachedImages
from services.cohorts.cases import for_each_scan, gather
from services.cohorts.stored import preview_file

if TYPE_CHECKING:
    from services.cohorts.examine import Examined

_LOOK = "look.zlib"


def _identity(image: Path) -> bytes:
    """Its place, and the size and time of its files or of the zip that it lies in."""
    image = image.resolve()
    holder = next(filter(os.path.exists, (image, *image.parents)))
    files = sorted(holder.rglob("*")) if holder == image and holder.is_dir() else [holder]
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]
    return repr((str(image), stamps)).encode()


def folders_of(images: Sequence[Path]) -> list[Path]:
    """Named by a keyed hash, since a file's name could be guessed from a plain one."""
    cache, key = home() / "cache", patient_key()
    names = (hashlib.blake2b(_identity(x), digest_size=16, key=key).hexdigest() for x in images)
    return [cache / name[:2] / name for name in names]


def discard(stored_images: Sequence[Path]) -> None:
    """Deletes stored images, with their previews and all that was derived from them."""
    for image, folder in zip(stored_images, folders_of(stored_images), strict=True):
        if exists(folder):
            shutil.rmtree(folder)
        for file in preview_file(image), image:
            file.unlink(missing_ok=True)


def _cached_look(folder: Path) -> Look | None:
    try:
        return Look.from_bytes((folder / _LOOK).read_bytes())
    except FileNotFoundError, zlib.error:
        return None


def looks_of(cases: Sequence[Case], folders: Sequence[Path]) -> list[Look]:
    """A single image's film is cached on the way."""
    films = CachedImages(folders, FILM.name)
    looks = {row: look for row, folder in enumerate(folders) if (look := _cached_look(folder))}

    def keep(row: int, scan: Scan) -> None:
        film = FILM.prepare(middle_slice(scan))
        if not scan.is_volume:
            films.put(row, film)
        looks[row] = look_at(scan, film)
        # Not waited for on its way to the disk: one that is damaged is simply made again.
        with full_disk_explained():
            folders[row].mkdir(parents=True, exist_ok=True)
            (folders[row] / _LOOK).write_bytes(looks[row].to_bytes())

    missing = [row for row in range(len(folders)) if row not in looks]
    for_each_scan(cases, missing, "Reading images", keep)
    return [looks[row] for row in range(len(folders))]


def prepare(examined: Examined, form: Form) -> None:
    images = CachedImages(examined.folders, form.name)
    if not (missing := images.missing().tolist()):
        return
    current = gather(examined.selection)
    by_folder = dict(zip(folders_of([case.image for case in current]), current, strict=True))
    if not by_folder.keys() >= set(examined.folders):
        raise ChestrankError("The cohort's files changed after its audit. Start the run again.")
    cases = [by_folder[folder] for folder in examined.folders]
    for_each_scan(
        cases, missing, "Preparing images", lambda row, scan: images.put(row, form.prepare(scan))
    )
