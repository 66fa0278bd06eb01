"""Removing a deployment's rows: when they are too old, on request, or with the deployment."""

from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import ColumnElement, delete, select, true
from sqlalchemy.orm import Session

from paritywatch.errors import NotFoundError
from paritywatch.monitoring.periods import microseconds
from paritywatch.store import Store, deployments, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import schedules
from paritywatch.store.tables import Deployment, Record

_PURGED_AT_ONCE = 20_000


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
        with suppress(NotFoundError):
            while _purge_some(store, deployment_id):
                pass


def _purge_some(store: Store, deployment_id: str) -> int:
    """Delete one slice of expired records, so that batches wait only briefly for the lock."""
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, deployment_id)
        if (retention_cutoff := deployments.retention_cutoff(deployment, now(session))) is None:
            return 0
        purged, cutoff = 0, microseconds(retention_cutoff)
        for time in (Record.predicted_us, Record.waiting_us):
            oldest = select(time).where(Record.deployment_key == deployment.key, time < cutoff)
            last = session.scalar(oldest.order_by(time).offset(_PURGED_AT_ONCE).limit(1))
            purged += _delete(session, deployment, time < cutoff if last is None else time <= last)
        return purged


def erase(
    store: Store, deployment_id: str, subject: str | None, record_ids: Collection[str]
) -> int:
    """Delete the records of this subject, or with one of these ids, and return their number."""
    with store.db.begin() as session:
        chosen = Record.id.in_(record_ids) if subject is None else Record.subject == subject
        return _delete(session, resources.lock_existing(session, Deployment, deployment_id), chosen)


def remove_deployment(store: Store, deployment_id: str) -> None:
    """Delete a deployment with its records, schedules and alerts."""
    with store.db.begin() as session:
        for schedule in schedules.of_deployment(session, deployment_id):
            schedules.remove(session, schedule.id)
        _delete(session, resources.lock_existing(session, Deployment, deployment_id), true())
        session.execute(delete(Deployment).where(Deployment.id == deployment_id))


def _delete(session: Session, deployment: Deployment, chosen: ColumnElement[bool]) -> int:
    statement = delete(Record).where(Record.deployment_key == deployment.key, chosen)
    return session.connection().execute(statement).rowcount
