"""The database schema's history, as Alembic migrations that run on Postgres and SQLite alike."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

_LOCK = int.from_bytes(b"parity")


class NewerSchemaError(Exception):
    """The database has a migration that this release does not know."""


def configuration(connection: Connection | None = None) -> Config:
    """Return Alembic's configuration for running these migrations on a connection."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "paritywatch_migrations:.")
    return config


def migrate(engine: Engine) -> None:
    """Bring the schema up to date in one transaction. Replicas that start together take turns."""
    with engine.begin() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
        if not _is_current(connection):
            command.upgrade(configuration(connection), "head")


def is_current(engine: Engine) -> bool:
    """Return whether the database has every migration, or raise `NewerSchemaError`."""
    with engine.connect() as connection:
        return _is_current(connection)


def _is_current(connection: Connection) -> bool:
    applied = MigrationContext.configure(connection).get_current_revision()
    history = ScriptDirectory.from_config(configuration()).walk_revisions()
    newest_first = [script.revision for script in history]
    if applied and applied not in newest_first:
        raise NewerSchemaError(applied)
    return applied == newest_first[0]
