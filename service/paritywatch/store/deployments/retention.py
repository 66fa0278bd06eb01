"""Removing a deployment's rows: when they are too old, or with the deployment."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import Any

from sqlalchemy import delete, func, select, true
from sqlalchemy.orm import QueryableAttribute, Session

from paritywatch.errors import NotFoundError, UnavailableError
from paritywatch.monitoring.periods import microseconds
from paritywatch.store import Store, deployments, long_writes, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import schedules
from paritywatch.store.tables import Batch, Deployment, Record, ShadowRecord

_PURGED_AT_ONCE = 5_000
_SLICES_IN_A_REQUEST = 20
_Table = type[Record] | type[ShadowRecord]
_TABLES: tuple[_Table, ...] = Record, ShadowRecord
_EXPIRING: tuple[tuple[_Table, QueryableAttribute[Any]], ...] = (
    (Record, Record.predicted_us),
    (Record, Record.waiting_us),
    (ShadowRecord, ShadowRecord.predicted_us),
)


def set_retention(session: Session, deployment: Deployment, retention: str | None) -> None:
    """Change a locked deployment's retention period, unless a schedule needs older rows."""
    for schedule in schedules.of_deployment(session, deployment.id):
        schedules.spec_of(schedule).check_retention(retention)
    deployment.purged_before = deployments.retention_cutoff(deployment, now(session))
    deployment.retention = retention


def purge_expired(store: Store) -> None:
    """Delete every deployment's records that are past its retention period."""
    ever_limited = Deployment.retention.is_not(None) | Deployment.purged_before.is_not(None)
    with store.db() as session:
        limited = session.scalars(select(Deployment.id).where(ever_limited)).all()
    for deployment_id in limited:
        with suppress(NotFoundError, UnavailableError):  # deleted, or busy with a long write
            while _purge_some(store, deployment_id):
                long_writes.pause(store)


def _purge_some(store: Store, deployment_id: str) -> int:
    """Delete one slice of expired records, so that batches wait only briefly for the lock."""
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, deployment_id)
        if (retention_cutoff := deployments.retention_cutoff(deployment, now(session))) is None:
            return 0
        purged, cutoff = 0, microseconds(retention_cutoff)
        for table, time in _EXPIRING:
            oldest = select(time).where(table.deployment_key == deployment.key, time < cutoff)
            last = session.scalar(oldest.order_by(time).offset(_PURGED_AT_ONCE).limit(1))
            expired = time < cutoff if last is None else time <= last
            chosen = delete(table).where(table.deployment_key == deployment.key, expired)
            purged += session.connection().execute(chosen).rowcount
        old_batches = Batch.deployment_id == deployment_id, Batch.created_at < retention_cutoff
        session.execute(delete(Batch).where(*old_batches))
        return purged


def remove_deployment(store: Store, deployment_id: str) -> None:
    """Delete a deployment with its schedules and alerts, and then its records.

    Of a very large one, most records are left to `remove_orphaned_records`.
    """
    with store.db.begin() as session:
        # First, or this could hold an audit's row that a batch needs while it waits for that batch.
        key = resources.lock_existing(session, Deployment, deployment_id).key
        for schedule in schedules.of_deployment(session, deployment_id):
            schedules.remove(session, schedule.id)
        session.execute(delete(Deployment).where(Deployment.id == deployment_id))
    for table in _TABLES:
        _remove_records(store, table, key, range(_SLICES_IN_A_REQUEST))


def remove_orphaned_records(store: Store) -> None:
    """Delete the records whose deployment has been deleted."""
    for table in _TABLES:
        key: int | None = -1
        while key is not None:
            with store.db() as session:
                later = select(func.min(table.deployment_key)).where(table.deployment_key > key)
                key = session.scalar(later)
                has_owner = resources.count(session, Deployment.key == key)
            if key is not None and not has_owner:
                _remove_records(store, table, key, count())


def _remove_records(store: Store, table: _Table, key: int, slices: Iterable[int]) -> None:
    """Delete the records of a deleted deployment, in at most these slices."""
    own = table.deployment_key == key
    for _ in slices:
        with store.db.begin() as session:
            ids = select(table.id).where(own).order_by(table.id)
            last = session.scalar(ids.offset(_PURGED_AT_ONCE).limit(1))
            chosen = delete(table).where(own, true() if last is None else table.id <= last)
            session.connection().execute(chosen)
        if last is None:
            return
        long_writes.pause(store)
