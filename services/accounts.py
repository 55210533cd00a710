"""Accounts, the one-time links that create or recover them, and sign-ins."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.store.access_tables import BrowserRow, HandshakeRow, IdentityRow
from core.store.database import transaction
from core.store.tables import LinkRow, SignInRow, UserRow, now
from services import throttle
from services.credentials import digest, hash_password, is_password, new_token
from services.names import clean_name
from services.roles import Account, NotAllowedError, Role
from services.throttle import Visitor
from services.trail import Action, Nobody, note, note_alone

SIGN_IN_COOKIE = "chestrank"
LINK_LIFE = timedelta(days=7)
SIGN_IN_LIFE = timedelta(days=14)
_DEAD_LINK = "This link has been used or withdrawn, or has expired. Ask the admin for a new one."
_TAKEN = "That name is taken. Choose another."
_WRONG = "The name or the password is wrong."
_ACTIVE = select(UserRow).filter_by(revoked_at=None)


@dataclass(frozen=True)
class Link:
    role: Role
    existing_name: str | None


def account_of(user: UserRow) -> Account:
    return Account(user.id, user.name, Role(user.role))


def _named(name: str) -> UserRow | None:
    with transaction() as database:
        return database.scalar(select(UserRow).filter_by(folded_name=name.casefold()))


def free_name(text: str) -> str:
    if _named(name := clean_name(text)):
        raise ChestrankError(_TAKEN)
    return name


def find_admin() -> Account | None:
    with transaction() as database:
        admin = database.scalar(select(UserRow).filter_by(role=Role.ADMIN))
        return account_of(admin) if admin else None


def list_accounts(actor: Account) -> list[Account]:
    """Those whose access has not been revoked."""
    actor.require(Role.ADMIN)
    with transaction() as database:
        return [account_of(user) for user in database.scalars(_ACTIVE.order_by(UserRow.id))]


def new_link(database: Session, role: Role, user_id: int | None, meant_for: str = "") -> str:
    """Only the newest link to an account, or to the admin's place, works."""
    database.execute(delete(LinkRow).where(LinkRow.expires_at < now()))
    if role is Role.ADMIN or user_id is not None:
        database.execute(delete(LinkRow).filter_by(role=role, user_id=user_id))
    token, terms = new_token(), {"expires_at": now() + LINK_LIFE, "meant_for": meant_for}
    database.add(LinkRow(token_hash=digest(token), role=role, user_id=user_id, **terms))
    return f"join/{token}"


def admin_link() -> str:
    """Creates the admin, or sets their password. Only for whoever runs the server."""
    admin = find_admin()
    with transaction() as database:
        if admin:
            note(database, Nobody.COMMAND_LINE, Action.RESET, f"a link for {admin.name}")
        return new_link(database, Role.ADMIN, admin.id if admin else None)


def invitee(role: Role, meant_for: str) -> str:
    return f"{meant_for or 'someone'} as {role}"


def invite(actor: Account, role: Role, meant_for: str = "") -> str:
    """`meant_for` only helps the admin to tell invitations apart."""
    actor.require(Role.ADMIN)
    if role is Role.ADMIN:
        raise NotAllowedError("There is one admin. Invite a radiologist or an expert.")
    meant_for = clean_name(meant_for) if meant_for.strip() else ""
    with transaction() as database:
        note(database, actor, Action.INVITED, invitee(role, meant_for))
        return new_link(database, role, None, meant_for)


def open_link(token: str) -> Link:
    with transaction() as database:
        link = database.get(LinkRow, digest(token))
        if link is None or link.expires_at < now():
            raise NotAllowedError(_DEAD_LINK)
        return Link(Role(link.role), link.user.name if link.user else None)


def use_link(database: Session, link_hash: str, name: str, password_hash: str) -> UserRow:
    """Creates the account, or else ends every way into it that there was."""
    # Deleting first lets only one of two simultaneous visitors through.
    used = delete(LinkRow).filter_by(token_hash=link_hash).where(LinkRow.expires_at > now())
    link = database.scalar(used.returning(LinkRow))
    if link is None:
        raise NotAllowedError(_DEAD_LINK)
    if link.user_id is not None:
        user = database.get_one(UserRow, link.user_id)
        user.password_hash = password_hash
        for table in SignInRow, BrowserRow, HandshakeRow, IdentityRow:
            database.execute(delete(table).filter_by(user_id=user.id))
        note(database, account_of(user), Action.RESET, "their own sign-in, by link")
        return user
    name = clean_name(name)
    user = UserRow(
        name=name, folded_name=name.casefold(), role=link.role, password_hash=password_hash
    )
    database.add(user)
    try:
        database.flush()
    except IntegrityError:
        raise ChestrankError(_TAKEN) from None
    invitation = f"by the link meant for {link.meant_for}" if link.meant_for else "by link"
    note(database, account_of(user), Action.JOINED, invitation)
    return user


def start_sign_in(database: Session, user: UserRow, means: str) -> str:
    """Holds the account's row, so that a reset or revocation since it was read is not missed."""
    unchanged = update(UserRow).filter_by(id=user.id, password_hash=user.password_hash)
    found = database.execute(unchanged.values(signed_in_at=now()).returning(UserRow.revoked_at))
    if (row := found.first()) is None:
        raise NotAllowedError(_WRONG)
    if row.revoked_at:
        raise NotAllowedError("Your access has been revoked. Ask the admin to restore it.")
    database.execute(delete(SignInRow).where(SignInRow.expires_at < now()))
    token, expiry = new_token(), now() + SIGN_IN_LIFE
    database.add(SignInRow(token_hash=digest(token), user_id=user.id, expires_at=expiry))
    note(database, account_of(user), Action.SIGNED_IN, f"with {means}")
    return token


def join(token: str, name: str, password: str) -> str:
    """Uses the link up, and returns a sign-in token. A refused name or password keeps the link."""
    open_link(token)
    password_hash = hash_password(password)
    with transaction() as database:
        user = use_link(database, digest(token), name, password_hash)
        return start_sign_in(database, user, "a link")


def check_password(name: str, password: str, visitor: Visitor) -> UserRow:
    """A name that nobody has is counted, timed and refused like any other."""
    user = _named(name := clean_name(name))
    counted = throttle.count_guess(visitor, name.casefold(), user.id if user else None)
    if is_password(password, user.password_hash if user else "") and user:
        throttle.forgive(counted)
        return user
    tried = user.name if user else "an unknown name"
    note_alone(Nobody.VISITOR, Action.FAILED_SIGN_IN, f"as {tried} from {visitor.address}")
    raise NotAllowedError(_WRONG)


def sign_in(name: str, password: str, visitor: Visitor) -> str:
    user = check_password(name, password, visitor)
    with transaction() as database:
        return start_sign_in(database, user, f"a password from {visitor.address}")


def signed_in(token: str) -> Account | None:
    current = (SignInRow.token_hash == digest(token)) & (SignInRow.expires_at > now())
    with transaction() as database:
        user = database.scalar(_ACTIVE.join(SignInRow).where(current))
        return account_of(user) if user else None


def sign_out(token: str, how: str = "") -> None:
    with transaction() as database:
        ended = delete(SignInRow).filter_by(token_hash=digest(token)).returning(SignInRow.user_id)
        if user_id := database.scalar(ended):
            note(database, account_of(database.get_one(UserRow, user_id)), Action.SIGNED_OUT, how)
