"""The revisions of the tables. Alembic is slow to load, so only a migration loads it."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from core.errors import ChestrankError

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(__file__).with_name("migrations")
# Revision 3 is the file v3_….py.
REVISIONS = sorted(
    (file.name[1:].partition("_")[0] for file in _MIGRATIONS.glob("versions/v*.py")), key=int
)


def migration_config(connection: Connection) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def refuse_newer(revision: str | None, title: str) -> None:
    if revision is not None and revision not in REVISIONS:
        raise ChestrankError(f"{title} is from a newer chestrank. Upgrade to open it.")


def migrate(connection: Connection, revision: str = REVISIONS[-1]) -> None:
    if revision_of(connection) != revision:
        from alembic import command

        command.upgrade(migration_config(connection), revision)
