"""Opens the home folder's database, and brings it up to date."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from core.disk import exists, full_disk_explained
from core.errors import ChestrankError
from core.home import DATABASE_VARIABLE, home
from core.store.backend import Backend
from core.store.files import make_folder
from core.store.schema import migrate, refuse_newer, revision_of
from core.store.sqlite import Sqlite
from core.store.tables import SecretRow

RESTORING_FILE = "restoring"
_PATIENT_KEY = "patient-key"
_opening = threading.Lock()


def backend_for(folder: Path) -> Backend:
    if address := os.environ.get(DATABASE_VARIABLE):
        from core.store.postgresql import Postgresql

        return Postgresql(folder, address)
    return Sqlite(folder)


@contextmanager
def setting_up(folder: Path) -> Iterator[None]:
    """Processes that start together take turns."""
    with full_disk_explained():
        make_folder(folder)
        with FileLock(folder / "setup.lock"):
            yield


def _refuse_restoring(folder: Path) -> None:
    if exists(folder / RESTORING_FILE):
        raise ChestrankError(
            f"A restore into {folder} has not finished. "
            "Wait for it, or if it was cut short, run `chestrank restore` again."
        )


def _bring_up_to_date(backend: Backend) -> None:
    with backend.engine.connect() as connection:
        backend.take_turn(connection)
        refuse_newer(revision_of(connection), backend.title)
        migrate(connection)
        if connection.scalar(select(SecretRow.name).filter_by(name=_PATIENT_KEY)) is None:
            key = secrets.token_bytes(32)
            connection.execute(insert(SecretRow).values(name=_PATIENT_KEY, value=key))
        backend.commit_schema(connection)


@cache
def _open(folder: Path, _address: str | None) -> Backend:
    backend = backend_for(folder)
    try:
        with backend.faults_explained():
            _refuse_restoring(folder)
            refuse_newer(backend.revision(), backend.title)
            backend.check_home()
            with setting_up(folder):
                _refuse_restoring(folder)
                _bring_up_to_date(backend)
    except ChestrankError:
        backend.engine.dispose()
        raise
    return backend


def open_backend() -> Backend:
    with _opening:
        return _open(home(), os.environ.get(DATABASE_VARIABLE))


@contextmanager
def transaction(*, write: bool = False) -> Iterator[Session]:
    """Writers take turns, each from its first write on. With `write` the turn is taken at once,
    so that what the transaction reads still holds when it writes."""
    backend = open_backend()
    session = Session(backend.engine, expire_on_commit=False)
    with backend.faults_explained(), session as database, database.begin():
        if write:
            backend.take_turn(database.connection())
        yield database


def patient_key() -> bytes:
    """Keys the hash of patient ids, so that the hash cannot be matched outside this home."""
    with transaction() as database:
        return database.get_one(SecretRow, _PATIENT_KEY).value
