"""Revocation, throttling, single sign-on and the audit trail."""

from functools import partial

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

_required = partial(sa.Column, nullable=False)


def upgrade() -> None:
    op.add_column("users", sa.Column("revoked_at", sa.DateTime))
    op.add_column("users", sa.Column("signed_in_at", sa.DateTime))
    op.add_column("links", _required("meant_for", sa.String, server_default=""))
    op.create_table(
        "guesses",
        _required("key", sa.String, primary_key=True),
        _required("forgotten_at", sa.Double, index=True),
    )
    op.create_table(
        "browsers",
        _required("token_hash", sa.String, primary_key=True),
        _required("user_id", sa.Integer, sa.ForeignKey("users.id"), primary_key=True),
        _required("expires_at", sa.DateTime),
    )
    op.create_table(
        "identities",
        _required("issuer", sa.String, primary_key=True),
        _required("subject", sa.String, primary_key=True),
        _required("user_id", sa.Integer, sa.ForeignKey("users.id"), unique=True),
    )
    op.create_table(
        "handshakes",
        _required("state_hash", sa.String, primary_key=True),
        _required("nonce", sa.String),
        _required("verifier", sa.String),
        sa.Column("link_hash", sa.String),
        _required("name", sa.String),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id")),
        _required("expires_at", sa.DateTime),
    )
    op.create_table(
        "deeds",
        _required("id", sa.Integer, primary_key=True),
        _required("at", sa.DateTime, index=True),
        _required("actor", sa.String),
        _required("role", sa.String),
        _required("action", sa.String),
        _required("subject", sa.String),
        sa.Index("ix_deeds_actor", "actor", "at"),
        sa.Index("ix_deeds_action", "action", "at"),
    )
