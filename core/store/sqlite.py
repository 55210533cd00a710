"""The default database: one file in the home folder."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, event

from core.disk import DISK_FULL, exists
from core.errors import ChestrankError
from core.home import DATABASE_VARIABLE
from core.store.backend import PAIRING_FILE, PATIENCE_SECONDS, SQLITE_FILE, Backend

_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")
_WAL_INDEX_BYTES = 32_768


def _set_pragmas(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


class Sqlite(Backend):
    def __init__(self, folder: Path) -> None:
        self.file = folder / SQLITE_FILE
        url, patience = URL.create("sqlite", database=str(self.file)), {"timeout": PATIENCE_SECONDS}
        super().__init__(folder, str(self.file), url, connect_args=patience, max_overflow=-1)
        event.listen(self.engine, "connect", _set_pragmas)

    def revision(self) -> str | None:
        # Even a read-only connection would make a write-ahead log, or rebuild the index of one.
        logged = exists(Path(f"{self.file}-wal"))
        uri = f"{self.file.as_uri()}?mode=ro&{'readonly_shm' if logged else 'immutable'}=1"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as peek:
                return str(peek.execute("SELECT version_num FROM alembic_version").fetchone()[0])
        except sqlite3.Error:
            return None  # opening it in earnest looks again, and names any fault

    def take_turn(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def stand_still(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def check_home(self) -> None:
        if exists(self.folder / PAIRING_FILE):
            raise ChestrankError(
                f"{self.folder} belongs with a PostgreSQL database. Name it in {DATABASE_VARIABLE}."
            )

    def commit_schema(self, connection: Connection) -> None:
        connection.commit()

    def _message(self, error: BaseException) -> str | None:
        if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
            return None
        # A log's index that finds no room is reported as an I/O error.
        if "disk is full" in str(error) or shutil.disk_usage(self.folder).free < _WAL_INDEX_BYTES:
            return DISK_FULL
        return f"{self.title} cannot be used: {error}."
