"""Rounds with their ballots, typed-in figures, opinions and published rankings."""

from functools import partial

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_required = partial(sa.Column, nullable=False)


def upgrade() -> None:
    rounds = op.create_table(
        "rounds",
        _required("id", sa.Integer, primary_key=True),
        _required("kind", sa.String),
        _required("number", sa.Integer),
        sa.Column("criteria", sa.JSON),
        sa.Column("invited", sa.JSON),
        _required("method", sa.String),
        _required("merge", sa.String),
        sa.Column("closed_at", sa.DateTime),
        sa.Column("frozen_weights", sa.JSON),
        sa.UniqueConstraint("kind", "number"),
    )
    # Open from the start, so that experts can answer before the admin has set anything up.
    first = {"number": 1, "method": "column-mean", "merge": "judgements"}
    kinds = ("binary", "multi-class", "multi-label", "hierarchical")
    op.bulk_insert(rounds, [first | {"kind": kind} for kind in kinds])
    op.create_table(
        "ballots",
        _required("id", sa.Integer, primary_key=True),
        _required("round_id", sa.Integer, sa.ForeignKey("rounds.id")),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id")),
        _required("name", sa.String),
        _required("draft", sa.JSON),
        sa.Column("submitted", sa.JSON),
        sa.UniqueConstraint("round_id", "user_id"),
    )
    op.create_table(
        "figures",
        _required("benchmark_id", sa.String, primary_key=True),
        _required("criterion", sa.String, primary_key=True),
        _required("by_technique", sa.JSON),
    )
    op.create_table(
        "opinions",
        _required("benchmark_id", sa.String, primary_key=True),
        _required("round_id", sa.Integer, sa.ForeignKey("rounds.id"), primary_key=True),
        _required("user_id", sa.Integer, sa.ForeignKey("users.id"), primary_key=True),
        _required("seen", sa.JSON),
        _required("agrees", sa.Boolean),
        _required("reason", sa.String),
    )
    op.create_table(
        "publications",
        _required("id", sa.String, primary_key=True),
        _required("kind", sa.String),
        _required("name", sa.String),
        _required("verdict", sa.String),
        _required("created_at", sa.DateTime),
    )
