"""Opens the home folder's database, and brings it up to date."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.home import home
from core.store.tables import SecretRow

_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")
_PATIENT_KEY = "patient-key"
_opening = threading.Lock()


def migration_config() -> Config:
    config = Config()
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _set_pragmas(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _migrate(engine: Engine) -> None:
    with Session(engine) as database, database.begin():
        connection = database.connection()
        # One transaction, which also makes processes that start together take turns.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = migration_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if database.get(SecretRow, _PATIENT_KEY) is None:
            database.add(SecretRow(name=_PATIENT_KEY, value=secrets.token_bytes(32)))


@cache
def _open(folder: Path) -> Engine:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "chestrank.sqlite"
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30},
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _set_pragmas)
    try:
        _migrate(engine)
    except CommandError as error:
        raise ChestrankError(f"{path} is from a newer chestrank. Upgrade to open it.") from error
    except DatabaseError as error:
        raise ChestrankError(f"{path} cannot be opened: {error.orig}.") from error
    return engine


@contextmanager
def transaction() -> Iterator[Session]:
    with _opening:
        engine = _open(home())
    with Session(engine, expire_on_commit=False) as database, database.begin():
        yield database


def patient_key() -> bytes:
    """Keys the hash of patient ids, so that the hash cannot be matched outside this home."""
    with transaction() as database:
        return database.get_one(SecretRow, _PATIENT_KEY).value
