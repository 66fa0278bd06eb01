"""Large writes to a deployment on SQLite, which has one write lock for the whole database.

Such a write commits now and then, so that others get a turn, and still is whole or absent:

- With each commit it stores the statements that would undo it. They run if it fails, or at the
  next start if the process dies.
- Until its last commit, the deployment's `long_write` is set. Nothing else may then lock the
  deployment or read its records.

Postgres locks rows, so there a long write is an ordinary transaction.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from sqlalchemy import Table, delete, event, select, update
from sqlalchemy.orm import Session

from paritywatch.errors import UnavailableError
from paritywatch.store import Store
from paritywatch.store.database import is_sqlite
from paritywatch.store.tables import Base, Deployment, UndoStep

_SHORT_ROWS = 10_000
_TURN_SECONDS = 0.1
# A writer that is waiting tries SQLite's lock again at least every 0.1 s.
_PAUSE_SECONDS = 0.11
_STEPS_AT_ONCE = 50_000
_CACHE_KIB = 128 * 1024
_TABLES = [table for table in Base.metadata.tables.values() if table is not UndoStep.__table__]

_running: set[str] = set()
"""The ids of this process's long writes. Only one process serves an embedded database."""


class _LongWrite:
    """The undo log of one write, which temporary triggers on its own connection fill."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.id, self._connection = secrets.token_hex(8), connection
        self.turn_started = self._paused_until = 0.0
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute("CREATE TEMP TABLE last_rows (name TEXT PRIMARY KEY, last INTEGER)")
        for table in _TABLES:
            connection.executescript(self._triggers(table))

    def _triggers(self, table: Table) -> str:
        restored = " || ".join(
            f"""iif(old."{name}" IS new."{name}", '', ', "{name}" = ' || quote(old."{name}"))"""
            for name in table.columns.keys()  # noqa: SIM118
        )
        return f"""
            CREATE TEMP TRIGGER undo_update_{table.name} AFTER UPDATE ON {table.name}
            WHEN old.rowid <= (SELECT last FROM last_rows WHERE name = '{table.name}') BEGIN
                INSERT INTO undo_steps (long_write, statement) VALUES ('{self.id}',
                    'UPDATE {table.name} SET rowid = rowid' || {restored}
                    || ' WHERE rowid = ' || old.rowid);
            END;
            CREATE TEMP TRIGGER undo_delete_{table.name} BEFORE DELETE ON {table.name} BEGIN
                SELECT RAISE(ABORT, 'A long write could not undo a deletion.');
            END;"""

    def begin(self, *_: object) -> None:
        """Before a statement, take the write lock if it is not held, and note where tables end."""
        if self._connection.in_transaction:
            return
        time.sleep(max(0, self._paused_until - time.monotonic()))
        self._connection.execute("BEGIN IMMEDIATE")
        self.turn_started = time.monotonic()
        for table in _TABLES:
            last = f"(SELECT coalesce(max(rowid), 0) FROM {table.name})"
            self._connection.execute(f"REPLACE INTO last_rows VALUES (?, {last})", [table.name])

    def commit(self) -> None:
        """Commit, with one step for each table that removes the rows added since `begin`."""
        if not self._connection.in_transaction:
            return
        for name, before in self._connection.execute("SELECT * FROM last_rows").fetchall():
            [(last,)] = self._connection.execute(f"SELECT coalesce(max(rowid), 0) FROM {name}")
            if last > before:
                removal = f"DELETE FROM {name} WHERE rowid > {before} AND rowid <= {last}"
                step = "INSERT INTO undo_steps (long_write, statement) VALUES (?, ?)"
                self._connection.execute(step, [self.id, removal])
        self._connection.commit()
        self._paused_until = time.monotonic() + _PAUSE_SECONDS


@contextmanager
def transaction(store: Store, deployment_id: str, rows: int) -> Iterator[Session]:
    """Yield a transaction on a deployment, which inserts and updates, and may `take_turns`."""
    if rows <= _SHORT_ROWS or not store.settings.embedded:
        with store.db.begin() as session:
            yield session
        return

    marked = update(Deployment).filter_by(id=deployment_id)
    with store.engine.connect() as connection:
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        connection.detach()  # so that its triggers go when it closes
        write = _LongWrite(driver)
        event.listen(connection, "before_cursor_execute", write.begin)
        _running.add(write.id)
        try:
            with Session(connection, expire_on_commit=False) as session, session.begin():
                session.info["long_write"] = write
                session.execute(marked.filter_by(long_write=None).values(long_write=write.id))
                yield session
                session.execute(marked.filter_by(long_write=write.id).values(long_write=None))
        finally:
            try:
                driver.rollback()
                _settle(store, write.id)
            finally:
                _running.remove(write.id)


def take_turns(session: Session, *, now: bool = False) -> None:
    """Let others write, if this is a long write that has had its turn. No cursor may be open."""
    write: _LongWrite | None = session.info.get("long_write")
    if write and (now or time.monotonic() - write.turn_started >= _TURN_SECONDS):
        write.commit()


def pause(store: Store) -> None:
    """Let others write, between the transactions of a long series."""
    if store.settings.embedded:
        time.sleep(_PAUSE_SECONDS)


def refuse_if_busy(session: Session, long_write: str | None) -> None:
    """Raise `UnavailableError` if a deployment's `long_write` is some other session's."""
    own: _LongWrite | None = session.info.get("long_write")
    if long_write not in (None, own and own.id):
        raise UnavailableError("A large batch is being stored in this deployment.")


@contextmanager
def whole_batches(session: Session, deployment_id: str) -> Iterator[None]:
    """Read a deployment's records in a snapshot that holds no part of a long write."""
    if not is_sqlite(session):
        yield
        return
    session.connection().exec_driver_sql("SAVEPOINT reading")
    try:
        marker = select(Deployment.long_write).filter_by(id=deployment_id)
        refuse_if_busy(session, session.scalar(marker))
        yield
    finally:
        session.connection().exec_driver_sql("RELEASE reading")


def recover(store: Store) -> None:
    """Settle the long writes that a crash or a full disk has left behind."""
    with store.db() as session:
        left = session.scalars(select(UndoStep.long_write).distinct()).all()
    for write_id in set(left) - _running:
        _settle(store, write_id)


def _settle(store: Store, write_id: str) -> None:
    """Use up a write's undo log, newest step first, and run the steps unless the write finished.

    The oldest step is the one that unsets `long_write`, so the deployment is freed last.
    """
    own = UndoStep.long_write == write_id
    newest = select(UndoStep.id, UndoStep.statement).where(own).order_by(UndoStep.id.desc())
    while True:
        with store.db.begin() as session:
            if not (steps := session.execute(newest.limit(_STEPS_AT_ONCE)).all()):
                return
            if session.scalar(select(Deployment.id).filter_by(long_write=write_id)):
                oldest = _run_for_a_turn(session, steps)
            else:
                oldest = steps[-1].id
            session.execute(delete(UndoStep).where(own, UndoStep.id >= oldest))
        pause(store)


def _run_for_a_turn(session: Session, steps: Sequence[tuple[int, str]]) -> int:
    """Run at least one step, and return the id of the last that was run."""
    started = time.monotonic()
    for step_id, statement in steps:  # noqa: B007
        session.connection().exec_driver_sql(statement)
        if time.monotonic() - started >= _TURN_SECONDS:
            break
    return step_id
