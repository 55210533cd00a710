"""What the admin does about people: resets, revocations and open invitations."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.store.access_tables import BrowserRow, HandshakeRow, IdentityRow
from core.store.database import transaction
from core.store.tables import LinkRow, SignInRow, UserRow, now
from services.accounts import account_of, invitee, new_link
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note


@dataclass(frozen=True)
class Person:
    account: Account
    signed_in_at: datetime | None
    revoked_at: datetime | None
    has_single_sign_on: bool


@dataclass(frozen=True)
class OpenLink:
    """An invitation or a reset. `id` is the link's digest, which opens nothing."""

    id: str
    purpose: str
    expires_at: datetime


def list_people(actor: Account) -> list[Person]:
    """By name, the revoked among them."""
    actor.require(Role.ADMIN)
    query = select(UserRow, IdentityRow.issuer).outerjoin(IdentityRow).order_by(UserRow.folded_name)
    with transaction() as database:
        return [
            Person(account_of(user), user.signed_in_at, user.revoked_at, issuer is not None)
            for user, issuer in database.execute(query)
        ]


def _hold(database: Session, user_id: int, **changes: object) -> UserRow:
    """Locks the account for this transaction, so that no link or sign-in races its revocation."""
    change = update(UserRow).filter_by(id=user_id).values(changes or {"role": UserRow.role})
    user: UserRow | None = database.scalar(change.returning(UserRow))
    if user is None:
        raise NotAllowedError("There is no such account.")
    return user


def password_link(actor: Account, user_id: int) -> str:
    """The old password works until the link is used."""
    actor.require(Role.ADMIN)
    with transaction() as database:
        user = _hold(database, user_id)
        if user.revoked_at:
            raise ChestrankError(f"The access of {user.name} is revoked. Restore it first.")
        note(database, actor, Action.RESET, f"a link for {user.name}")
        return new_link(database, Role(user.role), user.id)


def revoke(actor: Account, user_id: int) -> None:
    """Their studies and answers stay, and what they submitted still counts."""
    actor.require(Role.ADMIN)
    with transaction() as database:
        user = _hold(database, user_id, revoked_at=now())
        if user.role == Role.ADMIN:
            raise ChestrankError("The admin cannot be revoked. Set a new password instead.")
        for table in SignInRow, LinkRow, BrowserRow, HandshakeRow:
            database.execute(delete(table).filter_by(user_id=user_id))
        note(database, actor, Action.REVOKED, f"the access of {user.name}")


def restore(actor: Account, user_id: int) -> None:
    """They sign in as before. Old sign-ins and links stay dead."""
    actor.require(Role.ADMIN)
    with transaction() as database:
        user = _hold(database, user_id, revoked_at=None)
        note(database, actor, Action.RESTORED, f"the access of {user.name}")


def _purpose(database: Session, link: LinkRow) -> str:
    if link.user_id is None:
        return f"Invites {invitee(Role(link.role), link.meant_for)}"
    return f"Sets a new password for {database.get_one(UserRow, link.user_id).name}"


def list_links(actor: Account) -> list[OpenLink]:
    """The newest first."""
    actor.require(Role.ADMIN)
    query = select(LinkRow).where(LinkRow.expires_at > now()).order_by(LinkRow.expires_at.desc())
    with transaction() as database:
        return [
            OpenLink(link.token_hash, _purpose(database, link), link.expires_at)
            for link in database.scalars(query).all()
        ]


def withdraw_link(actor: Account, link_id: str) -> None:
    actor.require(Role.ADMIN)
    with transaction() as database:
        link = database.scalar(delete(LinkRow).filter_by(token_hash=link_id).returning(LinkRow))
        if link is None:
            raise ChestrankError("That link is used or gone. Look for its holder among the people.")
        note(database, actor, Action.REVOKED, f"the link “{_purpose(database, link)}”")
