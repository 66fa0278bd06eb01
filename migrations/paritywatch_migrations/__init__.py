"""The database schema's history, as Alembic migrations that run on Postgres and SQLite alike."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, inspect

from paritywatch.errors import InputError
from paritywatch.store.tables import Base

VERSION_TABLE = "paritywatch_version"
"""Alembic's default name may be another application's, in a database that the two share."""

_LOCK = int.from_bytes(b"parity")
# A database that kept its version under the default name has all of these.
_FIRST_TABLES = {"alembic_version", "projects", "api_keys", "idempotency_keys", "jobs", "policies"}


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
        tables = _tables(connection)
        if VERSION_TABLE not in tables:
            _claim_schema(connection, tables)
        if not _is_current(connection):
            command.upgrade(configuration(connection), "head")


def _tables(connection: Connection) -> set[str]:
    """Return the tables of the schema in which ours are made, and not of the whole search path."""
    inspector = inspect(connection)
    return set(inspector.get_table_names(inspector.default_schema_name))


def _claim_schema(connection: Connection, tables: set[str]) -> None:
    """Take over the version table of an earlier release, or refuse a clash with others' tables."""
    if tables >= _FIRST_TABLES:
        applied = MigrationContext.configure(connection).get_current_revision()
        if applied and applied not in _newest_first():
            raise NewerSchemaError(applied)
        # A copy, since a renamed table would keep the name of its primary key's index.
        ours = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        ours.stamp(ScriptDirectory.from_config(configuration()), applied or "base")
        connection.exec_driver_sql("DROP TABLE alembic_version")
    elif taken := sorted(tables & Base.metadata.tables.keys()):
        raise InputError(
            f"Another application has tables that paritywatch needs: {', '.join(taken)}. Give "
            "paritywatch a database of its own, or a schema that comes first in its search_path."
        )


def is_current(engine: Engine) -> bool:
    """Return whether the database has every migration, or raise `NewerSchemaError`."""
    with engine.connect() as connection:
        return _is_current(connection)


def _is_current(connection: Connection) -> bool:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    applied = context.get_current_revision() if VERSION_TABLE in _tables(connection) else None
    if applied and applied not in _newest_first():
        raise NewerSchemaError(applied)
    return applied == _newest_first()[0]


def _newest_first() -> list[str]:
    history = ScriptDirectory.from_config(configuration()).walk_revisions()
    return [script.revision for script in history]
