"""The admin reads the audit trail, a page at a time or as a whole file."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import NamedTuple

from sqlalchemy import select, tuple_

from core.errors import ChestrankError
from core.store.access_tables import DeedRow
from core.store.database import transaction
from core.tables.write import csv_bytes
from services.roles import Account, Role
from services.trail import Action, note_alone

_HEADER = ("time (UTC)", "who", "role", "did", "what")
_ROWS_A_BATCH = 5000


@dataclass(frozen=True)
class Sieve:
    """An empty `who` is the command line and visitors. Days are in UTC, and both are included."""

    who: str | None = None
    action: Action | None = None
    first_day: date | None = None
    last_day: date | None = None
    words: str = ""

    def __post_init__(self) -> None:
        if "\0" in f"{self.who}{self.words}":
            raise ChestrankError("The search holds a null character. Type it again.")


class Entry(NamedTuple):
    id: int
    at: datetime
    actor: str
    role: str
    action: str
    subject: str


def read_trail(actor: Account, sieve: Sieve, most: int, before: Entry | None = None) -> list[Entry]:
    """The newest first. A page starts from the last one's end, so new entries do not shift it."""
    actor.require(Role.ADMIN)
    query = select(*(getattr(DeedRow, name) for name in Entry._fields))
    if sieve.who is not None:
        query = query.where(DeedRow.actor == sieve.who)
    if sieve.action:
        query = query.where(DeedRow.action == sieve.action)
    if sieve.first_day:
        query = query.where(DeedRow.at >= datetime.combine(sieve.first_day, time.min))
    if sieve.last_day:
        query = query.where(DeedRow.at <= datetime.combine(sieve.last_day, time.max))
    for word in sieve.words.split():
        query = query.where(DeedRow.subject.icontains(word, autoescape=True))
    if before:
        query = query.where(tuple_(DeedRow.at, DeedRow.id) < (before.at, before.id))
    query = query.order_by(DeedRow.at.desc(), DeedRow.id.desc()).limit(most)
    with transaction() as database:
        return list(map(Entry._make, database.execute(query)))


def trail_csv(actor: Account, sieve: Sieve) -> Iterator[bytes]:
    """In pieces, so that its memory does not grow with the trail."""
    actor.require(Role.ADMIN)
    note_alone(actor, Action.EXPORTED, "the audit trail")
    return _pieces(actor, sieve)


def _pieces(actor: Account, sieve: Sieve) -> Iterator[bytes]:
    heading, last = csv_bytes(_HEADER, []), None
    yield heading
    while entries := read_trail(actor, sieve, _ROWS_A_BATCH, last):
        rows = ((each.at.isoformat(" ", "seconds"), *each[2:]) for each in entries)
        yield csv_bytes(_HEADER, rows).removeprefix(heading)
        last = entries[-1]
