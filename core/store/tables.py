"""The tables. Each change to them needs a migration in migrations/versions."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, ForeignKey, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


def now() -> datetime:
    """All stored times are UTC without a zone, which is all that SQLite can hold."""
    return datetime.now(UTC).replace(tzinfo=None)


class Row(DeclarativeBase):
    # SQLite can alter only the constraints that have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {dict[str, Any]: JSON, list[Any]: JSON}


class SecretRow(Row):
    __tablename__ = "secrets"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[bytes]


class UserRow(Row):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str]  # empty for someone who uses single sign-on alone
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    signed_in_at: Mapped[datetime | None]


class LinkRow(Row):
    """A one-time link. It creates an account, or with `user_id` sets a new password."""

    __tablename__ = "links"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[datetime]
    meant_for: Mapped[str] = mapped_column(server_default="")
    user: Mapped[UserRow | None] = relationship()


class SignInRow(Row):
    __tablename__ = "sign_ins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[datetime]


class StudyRow(Row):
    __tablename__ = "studies"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    kind: Mapped[str]
    input: Mapped[str | None]
    scan: Mapped[dict[str, Any]]
    own_label: Mapped[str | None]
    shared: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class ReadingRow(Row):
    __tablename__ = "readings"

    study_id: Mapped[str] = mapped_column(
        ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True
    )
    model: Mapped[str] = mapped_column(primary_key=True)
    weights_hash: Mapped[str] = mapped_column(primary_key=True)
    scores: Mapped[dict[str, Any]]
    call: Mapped[str | None]
    reason: Mapped[str | None]
    curves: Mapped[dict[str, Any]]
    methods: Mapped[list[Any]]
    agreed: Mapped[bool | None]


class BenchmarkRow(Row):
    """Its per-case predictions are a file in the home folder."""

    __tablename__ = "benchmarks"

    id: Mapped[str] = mapped_column(primary_key=True)
    details: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
