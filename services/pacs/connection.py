"""The admin connects the PACS. Its credentials go in, and never come out again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.errors import ChestrankError
from core.store.database import transaction
from core.store.pacs_tables import PacsRow
from services.pacs.endpoint import Endpoint, certificates_in, origin_of
from services.pacs.records import read_studies
from services.roles import Account, Role
from services.trail import Action, note

if TYPE_CHECKING:
    from services.pacs.client import Client

_ID = 1
_SUBJECT = "PACS connection"


@dataclass(frozen=True)
class Connection:
    address: str
    has_credentials: bool
    authority_pem: str


def set_connection(
    actor: Account, address: str, authorization: str | None = "", authority_pem: str = ""
) -> None:
    """An `authorization` of None keeps the saved one, but only for the host that it was for."""
    actor.require(Role.ADMIN)
    address = address.strip().rstrip("/")
    origin, authority_pem = origin_of(address), certificates_in(authority_pem)
    with transaction() as database:
        if authorization is None:
            saved = database.get(PacsRow, _ID)
            if saved is None or origin_of(saved.address) != origin:
                raise ChestrankError(
                    "The saved credentials are for another host or port, and are not sent to "
                    "this one. Enter its credentials."
                )
            authorization = saved.authorization
        database.merge(
            PacsRow(
                id=_ID, address=address, authorization=authorization, authority_pem=authority_pem
            )
        )
        note(database, actor, Action.CHANGED, _SUBJECT)


def remove_connection(actor: Account) -> None:
    actor.require(Role.ADMIN)
    with transaction() as database:
        if saved := database.get(PacsRow, _ID):
            database.delete(saved)
            note(database, actor, Action.DELETED, _SUBJECT)


def get_connection(actor: Account) -> Connection | None:
    actor.require(Role.ADMIN)
    if (saved := _saved()) is None:
        return None
    return Connection(saved.address, bool(saved.authorization), saved.authority_pem)


def is_connected(actor: Account) -> bool:
    actor.require(Role.RADIOLOGIST)
    return _saved() is not None


def check_connection(actor: Account) -> bool:
    """Asks for one study, and says whether there is any. A fault raises with its cause."""
    actor.require(Role.ADMIN)
    with open_client(actor) as client:
        return bool(read_studies(client.studies({}, limit=1, offset=0)))


def open_client(actor: Account) -> Client:
    actor.require(Role.RADIOLOGIST)
    if (saved := _saved()) is None:
        raise ChestrankError("No PACS is connected. Ask your admin to connect one.")

    from services.pacs.client import Client  # It loads pydicom, which most visits never need.

    return Client(saved)


def _saved() -> Endpoint | None:
    with transaction() as database:
        row = database.get(PacsRow, _ID)
        return Endpoint(row.address, row.authorization, row.authority_pem) if row else None
