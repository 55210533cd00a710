"""The PACS's address and credentials."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "pacs",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("address", sa.String, nullable=False),
        sa.Column("authorization", sa.String, nullable=False),
        sa.Column("authority_pem", sa.String, nullable=False),
    )
