"""Alembic runs this file for each command, on the connection that the caller opened."""

from alembic import context

from paritywatch.store.tables import Base
from paritywatch_migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    version_table=VERSION_TABLE,
    target_metadata=Base.metadata,
    render_as_batch=True,  # SQLite alters a table by copying it
)
with context.begin_transaction():
    context.run_migrations()
