"""Accounts, the one-time links that create or recover them, and sign-ins."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.store.database import transaction
from core.store.tables import LinkRow, SignInRow, UserRow, now
from services.names import clean_name
from services.roles import Account, NotAllowedError, Role

SIGN_IN_COOKIE = "chestrank"
SHORTEST_PASSWORD = 10
LINK_LIFE = timedelta(days=7)
SIGN_IN_LIFE = timedelta(days=14)
_DEAD_LINK = "This link has been used or has expired. Ask the admin for a new one."
_hasher = PasswordHasher()


@dataclass(frozen=True)
class Link:
    role: Role
    existing_name: str | None


def _digest(token: str) -> str:
    """Only digests are stored, so a copy of the database opens nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def _account(user: UserRow) -> Account:
    return Account(user.id, user.name, Role(user.role))


def _named(database: Session, name: str) -> UserRow | None:
    return database.scalar(select(UserRow).filter_by(folded_name=clean_name(name).casefold()))


def _new_link(database: Session, role: Role, user_id: int | None = None) -> str:
    if role is Role.ADMIN or user_id is not None:
        database.execute(delete(LinkRow).filter_by(role=role, user_id=user_id))
    token, expiry = secrets.token_urlsafe(32), now() + LINK_LIFE
    database.add(LinkRow(token_hash=_digest(token), role=role, user_id=user_id, expires_at=expiry))
    return f"join/{token}"


def _new_sign_in(database: Session, user: UserRow) -> str:
    database.execute(delete(SignInRow).where(SignInRow.expires_at < now()))
    token, expiry = secrets.token_urlsafe(32), now() + SIGN_IN_LIFE
    database.add(SignInRow(token_hash=_digest(token), user_id=user.id, expires_at=expiry))
    return token


def find_admin() -> Account | None:
    with transaction() as database:
        admin = database.scalar(select(UserRow).filter_by(role=Role.ADMIN))
        return _account(admin) if admin else None


def admin_link() -> str:
    """Creates the admin, or sets their password. Only for whoever runs the server."""
    admin = find_admin()
    with transaction() as database:
        return _new_link(database, Role.ADMIN, admin.id if admin else None)


def invite(actor: Account, role: Role) -> str:
    actor.require(Role.ADMIN)
    if role is Role.ADMIN:
        raise NotAllowedError("There is one admin. Invite a radiologist or an expert.")
    with transaction() as database:
        return _new_link(database, role)


def password_link(actor: Account, account: Account) -> str:
    actor.require(Role.ADMIN)
    with transaction() as database:
        return _new_link(database, account.role, account.id)


def list_accounts(actor: Account) -> list[Account]:
    actor.require(Role.ADMIN)
    with transaction() as database:
        return [_account(user) for user in database.scalars(select(UserRow).order_by(UserRow.id))]


def open_link(token: str) -> Link:
    with transaction() as database:
        link = database.get(LinkRow, _digest(token))
        if link is None or link.expires_at < now():
            raise NotAllowedError(_DEAD_LINK)
        return Link(Role(link.role), link.user.name if link.user else None)


def join(token: str, name: str, password: str) -> str:
    """Uses the link up, and returns a sign-in token. A refused name or password keeps the link."""
    open_link(token)
    if len(password) < SHORTEST_PASSWORD:
        raise ChestrankError(f"Choose a password of at least {SHORTEST_PASSWORD} characters.")
    password_hash = _hasher.hash(password)
    with transaction() as database:
        # Deleting first lets only one of two simultaneous visitors through.
        used = delete(LinkRow).filter_by(token_hash=_digest(token)).returning(LinkRow)
        link = database.scalar(used)
        if link is None:
            raise NotAllowedError(_DEAD_LINK)
        if link.user_id is not None:
            user = database.get_one(UserRow, link.user_id)
            database.execute(delete(SignInRow).filter_by(user_id=user.id))
        elif _named(database, name):
            raise ChestrankError("That name is taken. Choose another.")
        else:
            name = clean_name(name)
            user = UserRow(name=name, folded_name=name.casefold(), role=link.role)
        user.password_hash = password_hash
        database.add(user)
        database.flush()
        return _new_sign_in(database, user)


def sign_in(name: str, password: str) -> str:
    with transaction() as database:
        user = _named(database, name)
        try:
            if user is not None and _hasher.verify(user.password_hash, password):
                return _new_sign_in(database, user)
            _hasher.hash(password)  # an unknown name takes as long as a wrong password
        except VerificationError:
            pass
    raise NotAllowedError("The name or the password is wrong.")


def signed_in(token: str) -> Account | None:
    current = (SignInRow.token_hash == _digest(token)) & (SignInRow.expires_at > now())
    with transaction() as database:
        user = database.scalar(select(UserRow).join(SignInRow).where(current))
        return _account(user) if user else None


def sign_out(token: str) -> None:
    with transaction() as database:
        database.execute(delete(SignInRow).filter_by(token_hash=_digest(token)))
