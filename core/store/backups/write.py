"""Makes a backup."""

from pathlib import Path
from zipfile import ZipFile, ZipInfo

from core.disk import exists, sync, whole_file
from core.errors import ChestrankError
from core.store.backups.layout import MANIFEST, Manifest, copy, file_entry, table_entry
from core.store.backups.snapshot import take_snapshot
from core.store.schema import REVISIONS
from core.store.scratch import scratch


def _add(archive: ZipFile, name: str, path: Path) -> str:
    entry = ZipInfo.from_file(path, name, strict_timestamps=False)
    with path.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
        return copy(source, target)


def refuse_taken(path: Path) -> None:
    if exists(path):
        raise ChestrankError(f"{path} exists already. Give the backup a new name.")


def write_backup(path: Path) -> Manifest:
    with scratch() as folder, whole_file(path, 0o600) as file, ZipFile(file, "w") as archive:
        held = take_snapshot(folder)
        manifest = Manifest(
            revision=REVISIONS[-1],
            tables={name: _add(archive, table_entry(name), at) for name, at in held.tables.items()},
            files={name: _add(archive, file_entry(name), at) for name, at in held.files.items()},
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        refuse_taken(path)  # the name may have been taken since the backup began
    sync(path.parent)
    return manifest
