"""A PostgreSQL database and its home folder hold the same random id, so a mix-up is noticed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select

from core.disk import exists
from core.errors import ChestrankError
from core.home import DATABASE_VARIABLE
from core.store.backend import PAIRING_FILE
from core.store.files import move, writing
from core.store.tables import SecretRow

PAIRING_SECRET = "home-id"
OFFER_FILE = f"{PAIRING_FILE}.offered"


def _stored_id(connection: Connection) -> bytes | None:
    if not inspect(connection).has_table(SecretRow.__tablename__):
        return None
    return connection.scalar(select(SecretRow.value).filter_by(name=PAIRING_SECRET))


def _id_in(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def are_paired(connection: Connection, folder: Path) -> bool:
    stored = _stored_id(connection)
    return stored is not None and stored in [_id_in(folder / n) for n in (OFFER_FILE, PAIRING_FILE)]


def check_pair(connection: Connection, folder: Path, title: str) -> None:
    both_new = _stored_id(connection) is None and not exists(folder / PAIRING_FILE)
    if not (both_new or are_paired(connection, folder)):
        raise ChestrankError(
            f"{title} and the home folder {folder} do not belong together. Set {DATABASE_VARIABLE} "
            "and --home as they were, or give both afresh: an empty database and an empty folder."
        )


@contextmanager
def pairing(connection: Connection, folder: Path) -> Iterator[None]:
    """Around the commit. The id is only offered until then, so a crash cannot part the two."""
    offer = folder / OFFER_FILE
    if _stored_id(connection) is None:
        with writing(offer) as file:
            file.write(home_id := secrets.token_hex(16).encode())
        connection.execute(insert(SecretRow).values(name=PAIRING_SECRET, value=home_id))
    yield
    if exists(offer):
        move(offer, folder / PAIRING_FILE)
