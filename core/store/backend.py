"""What the store asks of a database, so that the services need not know which it is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, exc

from core.errors import StorageError

SQLITE_FILE, PAIRING_FILE = "chestrank.sqlite", "postgresql.id"
PATIENCE_SECONDS = 30
_NOT_FINITE = "\x01float"


def _to_json(value: object) -> str:
    """JSON has no word for NaN or infinity, and PostgreSQL holds to that."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        wrapped = json.loads(json.dumps(value), parse_constant=lambda word: {_NOT_FINITE: word})
        return json.dumps(wrapped)


def _unwrapped(value: dict[str, Any]) -> object:
    word = value.get(_NOT_FINITE)
    return float(word) if word in ("NaN", "Infinity", "-Infinity") else value


_decoder = json.JSONDecoder(object_hook=_unwrapped)  # making one costs more than most values


def _from_json(text: str | bytes) -> object:
    return _decoder.decode(text if isinstance(text, str) else text.decode())


class Backend(ABC):
    """On either database a read sees what is committed, and there is one writer at a time."""

    def __init__(self, folder: Path, title: str, url: URL, **options: object) -> None:
        self.folder, self.title = folder, title
        self.engine: Engine = create_engine(
            url,
            hide_parameters=True,
            json_serializer=_to_json,
            json_deserializer=_from_json,
            **options,
        )

    @abstractmethod
    def revision(self) -> str | None:
        """That of its tables, if it has any. Looking changes nothing."""

    @abstractmethod
    def take_turn(self, connection: Connection) -> None:
        """Keeps other writers waiting until this transaction ends."""

    @abstractmethod
    def stand_still(self, connection: Connection) -> None:
        """From its next read on, this connection sees no one else's writes, nor holds them up."""

    @abstractmethod
    def check_home(self) -> None:
        """Refuses a home whose files belong with another database. Looking changes nothing."""

    @abstractmethod
    def commit_schema(self, connection: Connection) -> None:
        """Commits a transaction that made the tables, which ties the database to the home."""

    @abstractmethod
    def _message(self, error: BaseException) -> str | None:
        """For a fault of the database's. One of ours, such as a broken constraint, has none."""

    @contextmanager
    def faults_explained(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError:
            raise StorageError(f"{self.title} is too busy. Try again.") from None
        except exc.DBAPIError as error:
            if message := self._message(error.orig or error):
                raise StorageError(message) from None
            raise
