"""Backup and restore. For the command line, where whoever can read the home is the admin."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from core.disk import exists
from core.errors import ChestrankError
from core.home import home
from core.store.backend import PAIRING_FILE, SQLITE_FILE
from core.store.backups.layout import AREAS, Manifest
from core.store.backups.restore import restore_backup
from core.store.backups.write import refuse_taken, write_backup
from services.tidying import tidy
from services.trail import Action, Nobody, note_alone


@dataclass(frozen=True)
class Contents:
    studies: int
    cohorts: int
    models: int
    megabytes: float


def _contents(manifest: Manifest, path: Path) -> Contents:
    entries = {tuple(name.split("/")[:2]) for name in manifest.files}
    held = Counter(area for area, _ in entries)
    return Contents(held["studies"], held["cohorts"], held["models"], path.stat().st_size / 1e6)


def back_up(path: Path) -> Contents:
    folder = home()
    if not any(exists(folder / name) for name in (SQLITE_FILE, PAIRING_FILE)):
        raise ChestrankError(f"{folder} holds nothing to back up. Give the app's own --home.")
    refuse_taken(path)
    if not exists(path.parent) or path.parent.is_file():
        raise ChestrankError(f"There is no folder {path.parent}. Make it, or choose another.")
    if any(path.resolve().is_relative_to(folder / area) for area in (*AREAS, "scratch")):
        raise ChestrankError(f"{path} lies among the files to be backed up. Put it elsewhere.")
    note_alone(Nobody.COMMAND_LINE, Action.EXPORTED, "a backup")
    return _contents(write_backup(path), path)


def restore(path: Path) -> Contents:
    if not exists(path) or path.is_dir():
        raise ChestrankError(
            f"There is no file {path}. Give the one that `chestrank backup` wrote."
        )
    manifest = restore_backup(path)
    tidy()  # a removal may have been under way at the moment of the backup
    note_alone(Nobody.COMMAND_LINE, Action.RESTORED, "a backup")
    return _contents(manifest, path)
