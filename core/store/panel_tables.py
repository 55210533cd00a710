"""The tables of expert panels and leaderboards."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core.store.tables import Row, UserRow, now


class RoundRow(Row):
    """With no `criteria` they are the paper's, and with nobody `invited` every expert is."""

    __tablename__ = "rounds"
    __table_args__ = (UniqueConstraint("kind", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    number: Mapped[int]
    criteria: Mapped[list[Any] | None]
    invited: Mapped[list[Any] | None]
    method: Mapped[str]
    merge: Mapped[str]
    closed_at: Mapped[datetime | None]
    frozen_weights: Mapped[dict[str, Any] | None]


class BallotRow(Row):
    """One expert's answers, each [first, second, ratio]. An imported table has no user."""

    __tablename__ = "ballots"
    __table_args__ = (UniqueConstraint("round_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str]
    draft: Mapped[list[Any]]
    submitted: Mapped[list[Any] | None]


class FiguresRow(Row):
    """A typed-in column, keyed by technique. Its benchmark may be an example, which has no row."""

    __tablename__ = "figures"

    benchmark_id: Mapped[str] = mapped_column(primary_key=True)
    criterion: Mapped[str] = mapped_column(primary_key=True)
    by_technique: Mapped[dict[str, Any]]


class OpinionRow(Row):
    """`seen` is the order of techniques that the expert judged."""

    __tablename__ = "opinions"

    benchmark_id: Mapped[str] = mapped_column(primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    seen: Mapped[list[Any]]
    agrees: Mapped[bool]
    reason: Mapped[str]
    user: Mapped[UserRow] = relationship()


class PublicationRow(Row):
    """Its report and workbook are files in the home folder."""

    __tablename__ = "publications"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    name: Mapped[str]
    verdict: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
