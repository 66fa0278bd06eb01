"""Backfills. Each runs for a moment and then queues again, so that live ticks go ahead of it."""

import time
from datetime import datetime

from sqlalchemy.orm import Session

from paritywatch.monitoring.alerts.alpha_spending import TickAlphas
from paritywatch.monitoring.backfill import BackfillReport, past_ticks
from paritywatch.store import resources
from paritywatch.store.deployments import audits, backfills
from paritywatch.store.jobs import leases
from paritywatch.store.jobs.messages import BackfillJobRequest, DeploymentAuditRequest, ReportResult
from paritywatch.store.tables import Deployment, Job, Schedule, new_id
from paritywatch_workers.attempts import Attempt
from paritywatch_workers.handlers.deployments import measure

_TURN_SECONDS = 2


def run_backfill(attempt: Attempt) -> None:
    """Audit the next ticks, and either finish or hand the job back to the queue."""
    store, request, started = attempt.store, BackfillJobRequest.of(attempt.job), time.monotonic()
    ticks = past_ticks(request.schedule, request.start, request.end, store.settings.limits)
    for due_at in ticks[request.replay.ticks :]:
        _audit_tick(attempt, request, due_at, len(ticks))
        attempt.report_progress(request.replay.ticks / len(ticks))
        if due_at != ticks[-1] and time.monotonic() - started >= _TURN_SECONDS:
            return leases.release(store, attempt.job, crashed=False)
    report = request.replay.report(request.schedule.zone)
    return attempt.succeed(ReportResult[BackfillReport](report=report))


def _audit_tick(
    attempt: Attempt, request: BackfillJobRequest, due_at: datetime, ticks: int
) -> None:
    """Audit one tick, and advance the request's replay."""
    store, schedule, project_id = attempt.store, request.schedule, attempt.job.project_id
    deployment = resources.get(store, Deployment, project_id, request.deployment_id)
    with store.db() as session:
        audit_id = backfills.audit_of_tick(session, request, due_at) or new_id("audit")
    alphas = TickAlphas.of_tick(schedule, due_at)
    audit = audits.prepare(
        Job(id=audit_id, project_id=project_id, kind="audit"),
        deployment.id,
        schedule.window_at(due_at),
        schedule.model_version,
        audit_id=audit_id,
        schedule_id=request.schedule_id,
        due_at=due_at,
        alpha=alphas.own,
        long_alpha=alphas.long,
    )
    audited = measure(attempt, deployment, audit, DeploymentAuditRequest.of(audit.job))
    evidence = audited.evidence(store, schedule, request.replay.state)

    def write(session: Session, job: Job) -> None:
        resources.lock_existing(session, Schedule, request.schedule_id)
        is_new = backfills.audit_of_tick(session, request, due_at) is None
        if is_new:
            backfills.add_audit(session, audit, audited.result)
        request.replay = request.replay.after(evidence, added=is_new)
        job.request, job.progress = request.stored(), (request.replay.ticks - 1) / ticks

    leases.save(store, attempt.job, write)
