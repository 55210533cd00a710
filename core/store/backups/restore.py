"""Fills an empty home from a backup. Until the very end, a marker keeps everything else out."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, MetaData, delete, exc, inspect

from core.disk import exists, sync
from core.errors import ChestrankError, StorageError
from core.home import home
from core.store.backend import PAIRING_FILE, SQLITE_FILE, Backend
from core.store.backups.layout import AREAS, Manifest
from core.store.backups.read import Backup, DamagedError, open_backup
from core.store.backups.rows import read_rows, tables_of
from core.store.database import RESTORING_FILE, backend_for, setting_up
from core.store.pairing import OFFER_FILE, PAIRING_SECRET, are_paired
from core.store.schema import migrate
from core.store.scratch import remove
from core.store.tables import SecretRow

_SQLITE_FILES = [SQLITE_FILE + ending for ending in ("", "-wal", "-shm", "-journal")]
# Fetched backbones are the same in every home, and may be there first.
_DATA = (*sorted(set(AREAS) - {"backbones"}), *_SQLITE_FILES, PAIRING_FILE, OFFER_FILE)
_MISFITS = (exc.StatementError, AttributeError, KeyError, OverflowError, TypeError, ValueError)


def _refuse_data(folder: Path) -> None:
    if exists(folder / RESTORING_FILE):
        return  # all of it came from a restore that was cut short
    if found := next((name for name in _DATA if exists(folder / name)), None):
        raise ChestrankError(
            f"{folder} already holds data ({found}), which a restore never overwrites. "
            "Give an empty folder with --home."
        )


def _undo(backend: Backend) -> None:
    folder = backend.folder
    if any(exists(folder / name) for name in (OFFER_FILE, PAIRING_FILE)):
        with backend.engine.begin() as connection:
            if are_paired(connection, folder):
                (made := MetaData()).reflect(connection)
                made.drop_all(connection)
    backend.engine.dispose()
    for name in _DATA:
        remove(folder / name)
    sync(folder)


def _load_tables(connection: Connection, backup: Backup) -> None:
    """At the backup's own revision, and then brought up to date."""
    migrate(connection, backup.manifest.revision)
    tables = tables_of(connection)
    if odd := {table.name for table in tables} ^ backup.manifest.tables.keys():
        raise DamagedError(f"its tables are not those of its release, as with {min(odd)}")
    for table in reversed(tables):
        connection.execute(table.delete())  # the rows that a new home starts with
    for table in tables:
        try:
            read_rows(connection, table, backup.lines(table.name))
        except exc.OperationalError, exc.InterfaceError:
            raise  # the database's fault, not the backup's
        except _MISFITS:
            raise DamagedError(f"the rows of {table.name} do not fit") from None
    # So that this database cannot be taken for that of the home that was backed up.
    connection.execute(delete(SecretRow).filter_by(name=PAIRING_SECRET))
    migrate(connection)


def _fill(backend: Backend, backup: Backup) -> None:
    with backend.engine.connect() as connection:
        backend.take_turn(connection)
        if inspect(connection).get_table_names():
            raise ChestrankError(
                f"{backend.title} already has tables, which a restore never overwrites. "
                "Give an empty one."
            )
        _load_tables(connection, backup)
        backup.unpack(backend.folder)
        backend.commit_schema(connection)


def restore_backup(path: Path) -> Manifest:
    folder, marker = home(), home() / RESTORING_FILE
    _refuse_data(folder)
    backend = backend_for(folder)
    with open_backup(path) as backup, setting_up(folder):
        _refuse_data(folder)
        marker.touch()
        sync(folder)
        try:
            with backend.faults_explained():
                _undo(backend)
                _fill(backend, backup)
        except BaseException:
            with suppress(StorageError), backend.faults_explained():
                _undo(backend)
                marker.unlink()
            raise
        backend.engine.dispose()
        marker.unlink()
        sync(folder)
    return backup.manifest
