"""The tables of throttling, single sign-on and the audit trail."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from core.store.tables import Row, now


class GuessRow(Row):
    """Wrong passwords from one address or browser, or for one name. The key is a digest."""

    __tablename__ = "guesses"

    key: Mapped[str] = mapped_column(primary_key=True)
    forgotten_at: Mapped[float] = mapped_column(index=True)  # in seconds since 1970


class BrowserRow(Row):
    """A browser in which this user has signed in before."""

    __tablename__ = "browsers"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    expires_at: Mapped[datetime]


class IdentityRow(Row):
    """Who an account is to an OpenID provider."""

    __tablename__ = "identities"

    issuer: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), unique=True)


class HandshakeRow(Row):
    """A visit to the OpenID provider: to sign in, to take up a link, or to tie `user_id` to it."""

    __tablename__ = "handshakes"

    state_hash: Mapped[str] = mapped_column(primary_key=True)
    nonce: Mapped[str]
    verifier: Mapped[str]
    link_hash: Mapped[str | None]
    name: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[datetime]


class DeedRow(Row):
    """It has no foreign key, so that it outlives what it names."""

    __tablename__ = "deeds"
    __table_args__ = (Index(None, "actor", "at"), Index(None, "action", "at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now, index=True)
    actor: Mapped[str]
    role: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
