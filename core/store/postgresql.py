"""PostgreSQL, made to behave as SQLite does. Its password is in no message."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors
from sqlalchemy import URL, Connection, event, exc, make_url

from core.disk import DISK_FULL, exists
from core.errors import ChestrankError
from core.home import DATABASE_VARIABLE
from core.store.backend import PATIENCE_SECONDS, SQLITE_FILE, Backend
from core.store.pairing import check_pair, pairing
from core.store.schema import revision_of

_DRIVER = "postgresql+psycopg"
_WRITER_LOCK = int.from_bytes(b"chestrnk")
_POOL_SIZE = 10  # and as many again at a peak. A connection is held for one transaction.
_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": "60000", "client_encoding": "utf8"}
# The second frees the writer's turn when its holder's machine has vanished.
_SETTINGS = (f"lock_timeout = '{PATIENCE_SECONDS}s'", "tcp_keepalives_idle = 30")


def _parse(address: str) -> URL:
    """A slip could pass the password off as the host or the database, which errors do name."""
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(address)
        known = url.drivername in ("postgres", "postgresql", _DRIVER)
        stray = address.count("@") > 1 or "@" in address.partition("?")[2]
        if known and not stray and not set("@=") & set(f"{url.host}{url.database}"):
            return url.set(drivername=_DRIVER, query=_DEFAULTS | dict(url.query))
    raise ChestrankError(
        f"{DATABASE_VARIABLE} must read postgresql://user:password@host:port/database. "
        "In a user's name or password, write @ as %40, ? as %3F and % as %25."
    )


def _configure(connection: psycopg.Connection, _record: object) -> None:
    for setting in _SETTINGS:
        connection.execute(f"SET {setting}")
    connection.commit()


def _without_nul(row: Mapping[str, Any]) -> dict[str, Any]:
    """PostgreSQL's text cannot hold it, nor be compared with it."""
    return {k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in row.items()}


class Postgresql(Backend):
    def __init__(self, folder: Path, address: str) -> None:
        url = _parse(address)
        title = f"The database {url.database or url.username} on {url.host or 'this machine'}"
        pool = {"pool_size": _POOL_SIZE, "max_overflow": _POOL_SIZE, "pool_pre_ping": True}
        super().__init__(folder, title, url, isolation_level="READ COMMITTED", **pool)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "before_cursor_execute", self._prepare, retval=True)

    def _prepare(
        self, connection: Connection, _cursor: Any, sql: str, values: Any, *_: Any
    ) -> tuple[str, Any]:
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            self.take_turn(connection)
        if isinstance(values, Mapping):
            return sql, _without_nul(values)
        return sql, [*map(_without_nul, values)]

    def revision(self) -> str | None:
        with self.engine.connect() as connection:
            return revision_of(connection)

    def take_turn(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    def stand_still(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def check_home(self) -> None:
        if exists(self.folder / SQLITE_FILE):
            raise ChestrankError(
                f"{self.folder} has a database of its own. Unset {DATABASE_VARIABLE}, or move the "
                "home to PostgreSQL with `chestrank backup` and `chestrank restore`."
            )
        with self.engine.connect() as connection:
            self.take_turn(connection)
            check_pair(connection, self.folder, self.title)

    def commit_schema(self, connection: Connection) -> None:
        check_pair(connection, self.folder, self.title)  # another home may have been quicker
        with pairing(connection, self.folder):
            connection.commit()

    def _message(self, error: BaseException) -> str | None:
        cause = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, errors.DiskFull):
            return f"{self.title}: {DISK_FULL}"
        if isinstance(error, errors.DuplicateTable):
            return f"{self.title} holds other tables ({cause}). Give chestrank an empty one."
        refusals = errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction
        if isinstance(error, (psycopg.OperationalError, *refusals)) or "connection option" in cause:
            return (
                f"{self.title} cannot be used: {cause}. "
                f"Check that it is running and that {DATABASE_VARIABLE} is right, then try again."
            )
        return None
