"""Slows the guessing of passwords, without letting a stranger lock anybody out.

A browser in which the account has signed in before has an allowance of its own, which nobody
else can spend. Any other visitor draws on that of the name, and that of their address.
"""

import math
import time
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select, text, update
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.store.access_tables import BrowserRow, GuessRow
from core.store.database import transaction
from core.store.tables import now
from services.credentials import digest, new_token

BROWSER_LIFE = timedelta(days=365)
# SQLite and PostgreSQL both take this, and both make simultaneous guesses queue on the row.
_COUNT = text(
    "INSERT INTO guesses (key, forgotten_at) VALUES (:key, :first) ON CONFLICT (key) "
    "DO UPDATE SET forgotten_at = guesses.forgotten_at + :seconds RETURNING forgotten_at"
)


@dataclass(frozen=True)
class Allowance:
    """So many wrong guesses in a row, and then one each time that `seconds` have passed."""

    guesses: int
    seconds: int


PER_ACCOUNT, PER_ADDRESS = Allowance(5, 300), Allowance(30, 30)


@dataclass(frozen=True)
class Visitor:
    """`browser` is the token that an earlier sign-in left in a cookie."""

    address: str = ""
    browser: str = ""


class TooManyGuessesError(ChestrankError):
    def __init__(self, wait_seconds: int) -> None:
        self.wait_seconds = wait_seconds
        minutes = math.ceil(wait_seconds / 60)
        count, unit = (minutes, "minute") if minutes > 1 else (wait_seconds, "second")
        super().__init__(
            f"Too many wrong passwords. Try again in {count} {unit}{'s' * (count > 1)}, "
            "or ask the admin for a link that sets a new one."
        )


def count_guess(visitor: Visitor, name: str, user_id: int | None) -> dict[str, Allowance]:
    """Counts it as wrong before it is checked. Returns what to `forgive` if it proves right."""
    moment = time.time()
    with transaction() as database:
        database.execute(delete(GuessRow).where(GuessRow.forgotten_at < moment))
        own = select(BrowserRow).filter_by(token_hash=digest(visitor.browser), user_id=user_id)
        known = database.scalar(own.where(BrowserRow.expires_at > now()))
    limits = {f"address {visitor.address}": PER_ADDRESS, f"name {name}": PER_ACCOUNT}
    if known:
        limits = {f"browser {visitor.browser} {name}": PER_ACCOUNT}
    # People type passwords into the field for the name, so it is not stored as it came.
    counted = {digest(key): limit for key, limit in limits.items()}
    with transaction() as database:
        wait = max(_count(database, key, limit, moment) for key, limit in counted.items())
        if wait > 0:
            raise TooManyGuessesError(math.ceil(wait))  # rolls back, so the wait does not grow
    return counted


def _count(database: Session, key: str, limit: Allowance, moment: float) -> float:
    """The seconds to wait, if positive."""
    values = {"key": key, "first": moment + limit.seconds, "seconds": limit.seconds}
    forgotten_at: float = database.scalar(_COUNT, values)
    return forgotten_at - time.time() - limit.guesses * limit.seconds


def forgive(counted: dict[str, Allowance]) -> None:
    with transaction() as database:
        for key, limit in counted.items():
            sooner = GuessRow.forgotten_at - limit.seconds
            database.execute(update(GuessRow).filter_by(key=key).values(forgotten_at=sooner))


def remember_browser(visitor: Visitor, user_id: int) -> str:
    """The token for its cookie. A shared workstation keeps one token for all its users."""
    with transaction() as database:
        database.execute(delete(BrowserRow).where(BrowserRow.expires_at < now()))
        seen = database.scalar(select(BrowserRow).filter_by(token_hash=digest(visitor.browser)))
        token, expiry = visitor.browser if seen else new_token(), now() + BROWSER_LIFE
        database.merge(BrowserRow(token_hash=digest(token), user_id=user_id, expires_at=expiry))
    return token
