"""Signing in through the provider. It says who someone is; only an invitation gives a role."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core.errors import ChestrankError
from core.store.access_tables import HandshakeRow, IdentityRow
from core.store.database import transaction
from core.store.tables import UserRow, now
from services import accounts
from services.credentials import digest, new_token
from services.provider import Provider, configured_provider
from services.roles import Account, NotAllowedError
from services.throttle import Visitor
from services.trail import Action, note

HANDSHAKE_LIFE = timedelta(minutes=10)
STALE = "This sign-in took too long, or was begun in another browser or tab. Start again."


@dataclass(frozen=True)
class Departure:
    """The browser keeps `state`, to show on its return that it is the one that left."""

    address: str
    state: str


def _provider() -> Provider:
    if (provider := configured_provider()) is None:
        raise NotAllowedError("Single sign-on is not set up here. Use a password.")
    return provider


def _begin(back_to: str, name: str = "", **purpose: object) -> Departure:
    state, nonce, verifier = new_token(), new_token(), new_token()
    address = _provider().address(back_to, state, nonce, verifier)
    row = HandshakeRow(state_hash=digest(state), nonce=nonce, verifier=verifier, **purpose)
    row.name, row.expires_at = name, now() + HANDSHAKE_LIFE
    with transaction() as database:
        database.execute(delete(HandshakeRow).where(HandshakeRow.expires_at < now()))
        database.add(row)
    return Departure(address, state)


def begin_sign_in(back_to: str) -> Departure:
    return _begin(back_to)


def begin_joining(back_to: str, token: str, name: str) -> Departure:
    """The link is used up only once the provider has vouched for them."""
    name = accounts.open_link(token).existing_name or accounts.free_name(name)
    return _begin(back_to, name, link_hash=digest(token))


def begin_connecting(actor: Account, back_to: str, password: str, visitor: Visitor) -> Departure:
    """It takes the password, or a passer-by at an open screen could add a way in of their own."""
    accounts.check_password(actor.name, password, visitor)
    return _begin(back_to, user_id=actor.id)


def may_connect(actor: Account) -> bool:
    """Whether there is a provider that their account is not tied to yet."""
    if (provider := configured_provider()) is None:
        return False
    tied = select(IdentityRow).filter_by(issuer=provider.issuer, user_id=actor.id)
    with transaction() as database:
        return database.scalar(tied) is None


def _tie(database: Session, user: UserRow, issuer: str, subject: str) -> None:
    database.execute(delete(IdentityRow).filter_by(user_id=user.id))
    database.add(IdentityRow(issuer=issuer, subject=subject, user_id=user.id))
    try:
        database.flush()
    except IntegrityError:
        raise ChestrankError("That single sign-on already opens another account here.") from None
    note(database, accounts.account_of(user), Action.CHANGED, "their own sign-in: single sign-on")


def finish(back_to: str, state: str, code: str, present: Account | None) -> str:
    """Returns a sign-in token. `present` is whoever is signed in at that browser already."""
    taken = delete(HandshakeRow).filter_by(state_hash=digest(state)).returning(HandshakeRow)
    with transaction() as database:
        begun = database.scalar(taken.where(HandshakeRow.expires_at > now()))
    if begun is None or begun.user_id not in (None, present and present.id):
        raise NotAllowedError(STALE)
    provider = _provider()
    subject = provider.subject(back_to, code, begun.nonce, begun.verifier)
    with transaction() as database:
        if begun.link_hash:
            user = accounts.use_link(database, begun.link_hash, begun.name, password_hash="")
            _tie(database, user, provider.issuer, subject)
        elif begun.user_id:
            user = database.get_one(UserRow, begun.user_id)
            _tie(database, user, provider.issuer, subject)
        elif identity := database.get(IdentityRow, (provider.issuer, subject)):
            user = database.get_one(UserRow, identity.user_id)
        else:
            raise NotAllowedError(
                "No account here is connected to that single sign-on. Open your invitation, "
                "or sign in with your password and choose Connect single sign-on."
            )
        return accounts.start_sign_in(database, user, "single sign-on")
