"""Runs migrations on the connection that the caller has opened."""

from alembic import context

# Importing them declares their tables.
from core.store import access_tables, pacs_tables, panel_tables, run_tables  # noqa: F401
from core.store.tables import Row

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    render_as_batch=True,
)
context.run_migrations()
