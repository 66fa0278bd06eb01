"""Auditing a recent window again once late rows have changed it. A report never changes."""

from datetime import datetime, timedelta

import polars as pl
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from paritywatch.monitoring.periods import EPOCH, Window, microseconds
from paritywatch.store import Store, deployments, jobs
from paritywatch.store.database import now
from paritywatch.store.deployments import audits
from paritywatch.store.tables import Deployment, DeploymentAudit, Job, Schedule, new_id

_GROWTH = 4
_LONGEST_WAIT_SECONDS = 86400


def earliest_revision(store: Store, moment: datetime, revision: int) -> datetime:
    """Return when the next revision may run. Waits grow, since outcomes can arrive for weeks."""
    seconds = store.settings.revision_seconds * _GROWTH ** min(revision - 1, 20)
    return moment + timedelta(seconds=min(seconds, _LONGEST_WAIT_SECONDS))


def holds_any(
    window: Window, version: str | None, live: pl.DataFrame, shadows: pl.DataFrame
) -> bool:
    """Tell whether an audit of a window, and perhaps a version, reads one of these predictions."""
    inside = pl.col("predicted_us").is_between(
        microseconds(window.start), microseconds(window.end), closed="left"
    )
    if version is None:
        return bool(live.select(inside.any()).item())
    inside &= pl.col("model_version") == version
    return any(rows.select(inside.any()).item() for rows in (live, shadows))


def earliest_of(live: pl.DataFrame, shadows: pl.DataFrame) -> datetime | None:
    """Return the time of the first of these predictions, if there is one."""
    times = pl.concat([live["predicted_us"], shadows["predicted_us"]]).drop_nulls()
    return None if times.is_empty() else EPOCH + timedelta(microseconds=times.bottom_k(1)[0])


def mark_stale(
    session: Session, deployment_id: str, live: pl.DataFrame, shadows: pl.DataFrame
) -> None:
    """Mark the revisable audits whose windows hold a live or a shadow prediction that changed."""
    if (earliest := earliest_of(live, shadows)) is None:
        return
    revisable = select(DeploymentAudit).where(
        DeploymentAudit.deployment_id == deployment_id,
        DeploymentAudit.revisable_until > now(session),
        DeploymentAudit.window_end > earliest,
        ~DeploymentAudit.stale,
    )
    stale = [
        audit.audit_id
        for audit in session.scalars(revisable)
        if holds_any(audit.window, audit.only_version, live, shadows)
    ]
    if stale:
        still_newest = DeploymentAudit.revisable_until.is_not(None)
        marked = update(DeploymentAudit).where(DeploymentAudit.audit_id.in_(stale), still_newest)
        session.execute(marked.values(stale=True))


def revise_stale(store: Store) -> None:
    """Queue a new revision of each stale audit whose waiting time is over."""
    with store.db() as session:
        due = session.execute(
            select(DeploymentAudit, Deployment)
            .join(Schedule, Schedule.id == DeploymentAudit.schedule_id)
            .join(Deployment, Deployment.id == Schedule.deployment_id)
            .where(
                DeploymentAudit.stale,
                ~DeploymentAudit.pending,
                DeploymentAudit.revise_at <= now(session),
                Schedule.next_run_at.is_not(None),
            )
            .order_by(DeploymentAudit.due_at)
        ).all()
    for old, deployment in due:
        with store.db.begin() as session:
            revised = _revise(store, session, old, deployment)
        jobs.publish(store, revised)


def _revise(
    store: Store, session: Session, old: DeploymentAudit, deployment: Deployment
) -> list[Job]:
    """Add the next revision's job. If several workers try at once, only one succeeds."""
    claim = update(DeploymentAudit).filter_by(audit_id=old.audit_id, stale=True)
    cleared = claim.values(stale=False, revisable_until=None).returning(DeploymentAudit.audit_id)
    if session.scalar(cleared) is None:
        return []
    moment = now(session)
    retention_cutoff = deployments.retention_cutoff(deployment, moment)
    if retention_cutoff and old.window_start < retention_cutoff:
        return []  # The revision would know less than the report that it replaced.
    job = Job(
        id=new_id("audit"), project_id=deployment.project_id, kind="audit", published_at=moment
    )
    audits.prepare(
        job,
        deployment.id,
        old.window,
        old.only_version,
        {"supersedes": old.audit_id},
        schedule_id=old.schedule_id,
        due_at=old.due_at,
        alpha=old.alpha,
        pending=True,
        original_id=old.original_id,
        revision=old.revision + 1,
        revisable_until=old.revisable_until,
        revise_at=earliest_revision(store, moment, old.revision + 1),
    )
    session.add(job)
    return [job]
