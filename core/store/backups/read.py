"""Opens a backup, and trusts nothing in it that it has not checked."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import ValidationError

from core.errors import ChestrankError
from core.store.backups.layout import AREAS, MANIFEST, Manifest, copy, file_entry, table_entry
from core.store.files import writing
from core.store.schema import refuse_newer

# zipfile's own ways of failing on bytes that have changed.
_UNREADABLE = (BadZipFile, EOFError, NotImplementedError, RuntimeError, UnicodeError, zlib.error)
_LONGEST_NAME_BYTES = 255


class DamagedError(Exception):
    """Its message is the cause."""


def _within_home(name: str) -> bool:
    parts = name.split("/")
    # Windows' rules are the wider: they also split at a backslash.
    plain = list(PureWindowsPath(name).parts) == parts and ".." not in parts and "\0" not in name
    fits = max(len(part.encode()) for part in parts) <= _LONGEST_NAME_BYTES
    return plain and fits and len(parts) > 1 and parts[0] in AREAS


class Backup:
    def __init__(self, archive: ZipFile, title: str) -> None:
        self._archive = archive
        if any(entry.header_offset < 0 for entry in archive.infolist()):
            raise DamagedError("its beginning is missing")
        if {entry.compress_type for entry in archive.infolist()} - {ZIP_STORED, ZIP_DEFLATED}:
            raise DamagedError("it is packed in another way")
        if MANIFEST not in (names := set(archive.namelist())):
            raise DamagedError("it has no manifest, and may have been cut short")
        try:
            self.manifest = manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        except ValidationError:
            raise DamagedError("its manifest cannot be read") from None
        refuse_newer(manifest.revision, title)
        for name in manifest.files:
            if not _within_home(name):
                raise DamagedError(f"{name!r} lies outside the home's folders")
            if any(str(folder) in manifest.files for folder in PurePosixPath(name).parents):
                raise DamagedError(f"{name!r} lies inside a file")
        listed = {MANIFEST, *map(table_entry, manifest.tables), *map(file_entry, manifest.files)}
        if odd := listed ^ names:
            raise DamagedError(f"it differs from its manifest in {min(odd)!r}")

    def lines(self, table: str) -> Iterator[bytes]:
        with self._archive.open(table_entry(table)) as entry, Path(os.devnull).open("wb") as sink:
            digest = copy(entry, sink)
        if digest != self.manifest.tables[table]:
            raise DamagedError(f"the table {table} has changed")
        with self._archive.open(table_entry(table)) as entry:
            yield from entry

    def unpack(self, folder: Path) -> None:
        for name, digest in self.manifest.files.items():
            with writing(folder / name) as file, self._archive.open(file_entry(name)) as entry:
                if copy(entry, file) != digest:
                    raise DamagedError(f"{name} has changed")


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    try:
        with ZipFile(path) as archive:
            yield Backup(archive, str(path))
    except (DamagedError, *_UNREADABLE) as error:
        raise ChestrankError(
            f"{path} is not a whole chestrank backup: {error}. Nothing was restored. "
            "Use another copy."
        ) from None
