"""Backfills, which enter a schedule's past ticks into the history and page nobody."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.errors import InputError, TooManyError
from paritywatch.monitoring.backfill import past_ticks
from paritywatch.monitoring.periods import in_utc
from paritywatch.store import Store, deployments, jobs, resources
from paritywatch.store.database import now
from paritywatch.store.deployments import audits, schedules
from paritywatch.store.jobs.messages import AuditResult, BackfillJobRequest
from paritywatch.store.tables import UNFINISHED, Deployment, DeploymentAudit, Job, Schedule


def submit(
    store: Store, job: Job, schedule: Schedule, start: datetime, end: datetime | None
) -> None:
    """Fill in a blank job and queue it. Times without an offset are in the schedule's zone."""
    spec, limits = schedules.spec_of(schedule), store.settings.limits
    with store.db() as session:
        deployment = resources.find(session, Deployment, job.project_id, schedule.deployment_id)
        own = Job.project_id == job.project_id, Job.kind == "backfill", Job.state.in_(UNFINISHED)
        moment, unfinished = now(session), resources.count(session, *own)
    start, end = in_utc(start, spec.zone), end and in_utc(end, spec.zone)
    # A tick that is overdue is the schedule's own to fire.
    end = min(filter(None, [moment, end, schedule.next_run_at]))
    first = spec.window_at(past_ticks(spec, start, end, limits)[0])
    if (cutoff := deployments.retention_cutoff(deployment, moment)) and first.start < cutoff:
        raise InputError(
            f"The first window starts on {first.start:%Y-%m-%d}, but rows from before "
            f"{cutoff:%Y-%m-%d %H:%M} UTC are past the retention period. Give a later `start`."
        )
    if unfinished >= limits.queued_backfills:
        raise TooManyError(
            f"This project has {unfinished:,} unfinished backfills, which is the limit "
            "`queued_backfills`. Wait for one, or cancel it."
        )
    job.request = BackfillJobRequest(
        schedule_id=schedule.id, deployment_id=deployment.id, schedule=spec, start=start, end=end
    ).stored()
    jobs.submit(store, job)


def audit_of_tick(session: Session, request: BackfillJobRequest, due_at: datetime) -> str | None:
    """Return the id of the audit that a tick has in the history, or is about to have there."""
    window = request.schedule.window_at(due_at)
    query = select(DeploymentAudit.audit_id).filter_by(
        deployment_id=request.deployment_id,
        schedule_id=request.schedule_id,
        window_end=window.end,
        superseded=False,
    )
    counts = DeploymentAudit.verdict.is_not(None) | DeploymentAudit.pending
    return session.scalar(query.where(counts).order_by(DeploymentAudit.revision).limit(1))


def add_audit(session: Session, audit: DeploymentAudit, result: AuditResult) -> None:
    """Store a past tick's audit. It sends no event, and without alpha it never raises an alert."""
    audit.alpha = audit.long_alpha = None
    jobs.record(session, audit.job, result.stored(), announce=False)
    audits.finish(session, audit.job, result)
