"""Connections to Postgres or SQLite, and the clock that all processes share."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Session

from paritywatch.store import postgres


def connect(target: str | Path) -> Engine:
    """Return an engine for a Postgres URL, or for the SQLite file at a path."""
    if isinstance(target, Path):
        engine = create_engine(
            URL.create("sqlite", database=str(target)),
            connect_args={"timeout": 30},
            max_overflow=-1,  # A connection is only an open file, so no thread waits for one.
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    return postgres.connect(target)


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    # Otherwise an erased row stays readable in the file until its space is used again.
    connection.execute("PRAGMA secure_delete = ON")


def now(session: Session) -> datetime:
    """Return the database's time, so that leases do not depend on the workers' clocks agreeing."""
    if is_sqlite(session):
        return datetime.now(UTC)
    moment: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)


def insert(session: Session, table: type[DeclarativeBase]) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that takes ON CONFLICT, which each dialect builds for itself."""
    return sqlite.insert(table) if is_sqlite(session) else postgresql.insert(table)


def is_sqlite(session: Session) -> bool:
    """Return whether the session is on SQLite rather than Postgres."""
    return session.get_bind().dialect.name == "sqlite"
