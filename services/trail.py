"""Writes the audit trail: who did what, and when. No entry is ever changed or removed."""

from enum import StrEnum

from sqlalchemy.orm import Session

from core.store.access_tables import DeedRow
from core.store.database import transaction
from services.roles import Account


class Action(StrEnum):
    UPLOADED = "uploaded"
    ANSWERED = "answered"
    SUBMITTED = "submitted"
    PUBLISHED = "published"
    EXPORTED = "exported"
    DELETED = "deleted"
    CHANGED = "changed"
    SEARCHED = "searched"
    STARTED = "started"
    STOPPED = "stopped"
    INVITED = "invited"
    JOINED = "joined"
    SIGNED_IN = "signed in"
    FAILED_SIGN_IN = "failed to sign in"
    SIGNED_OUT = "signed out"
    RESET = "reset"
    REVOKED = "revoked"
    RESTORED = "restored"


class Nobody(StrEnum):
    """Those who act without an account."""

    COMMAND_LINE = "command line"
    VISITOR = "visitor"


Actor = Account | Nobody


def note(database: Session, actor: Actor, action: Action, subject: str) -> None:
    """Call it in the deed's own transaction, so that both are kept or neither is.

    `subject` is a noun and our own id, such as "study 3f9c…": never a file's or a study's name.
    """
    name, role = (actor.name, actor.role.value) if isinstance(actor, Account) else ("", actor.value)
    database.add(DeedRow(actor=name, role=role, action=action, subject=subject))


def note_alone(actor: Actor, action: Action, subject: str) -> None:
    """For a deed that changes nothing in the database, such as an export or a moved folder."""
    with transaction() as database:
        note(database, actor, action, subject)
