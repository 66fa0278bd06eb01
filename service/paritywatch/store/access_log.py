"""The access log, which records who read, changed, exported or erased what."""

from datetime import timedelta

from sqlalchemy import bindparam, delete, insert, select, update

from paritywatch.store import Store, long_writes
from paritywatch.store.database import now
from paritywatch.store.tables import Access, new_id

_REMOVED_AT_ONCE = 5_000
# Every request runs these, so they are built once.
_ADDING, _COMPLETING = insert(Access), update(Access).where(Access.id == bindparam("entry_id"))


def add(store: Store, project_id: str, **columns: object) -> str:
    """Store an entry, and return its id."""
    entry_id = new_id("access")
    with store.autocommit_session() as session:
        session.connection().execute(_ADDING, {"id": entry_id, "project_id": project_id, **columns})
    return entry_id


def complete(store: Store, entry_id: str, **columns: object) -> None:
    """Add the outcome to an entry that was stored before its request was handled."""
    with store.autocommit_session() as session:
        session.connection().execute(_COMPLETING, {"entry_id": entry_id, **columns})


def remove_old(store: Store) -> None:
    """Delete the entries that are older than the operator keeps them, a few at a time."""
    while True:
        with store.db.begin() as session:
            cutoff = now(session) - timedelta(days=store.settings.access_log_days)
            old = select(Access.id).where(Access.created_at < cutoff).limit(_REMOVED_AT_ONCE)
            if not session.connection().execute(delete(Access).where(Access.id.in_(old))).rowcount:
                return
        long_writes.pause(store)
