"""Audits of a deployment: ordinary audit jobs, each with a row that places it in the history."""

from collections.abc import Mapping

from pydantic_core import to_jsonable_python
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from paritywatch.monitoring.group_rates import group_figures
from paritywatch.monitoring.periods import Window
from paritywatch.monitoring.spec import Probe
from paritywatch.store import Store, resources
from paritywatch.store.database import now
from paritywatch.store.deployments.metrics import add_metrics
from paritywatch.store.jobs.messages import AuditResult, DeploymentAuditRequest
from paritywatch.store.tables import Deployment, DeploymentAudit, Job


def prepare(
    job: Job,
    deployment_id: str,
    window: Window,
    model_version: str | None,
    request_fields: Mapping[str, Probe | str | None] | None = None,
    **columns: object,
) -> DeploymentAudit:
    """Fill in a blank job. Adding it to a session adds the returned row too."""
    audit = DeploymentAudit(
        **{"original_id": job.id, "revision": 1, **columns},
        job=job,
        deployment_id=deployment_id,
        window_start=window.start,
        window_end=window.end,
        only_version=model_version,
        model_version=model_version,
    )
    job.request = DeploymentAuditRequest(
        **(request_fields or {}),
        deployment_id=deployment_id,
        schedule_id=audit.schedule_id,
        window=window,
        model_version=model_version,
        revision=audit.revision,
    ).stored()
    return audit


def begin(store: Store, job_id: str, deployment_id: str) -> tuple[Deployment, DeploymentAudit]:
    """Mark an audit as up to date, once any batch that is being stored has been committed.

    Each later batch will find this audit, and mark it stale if it changes the window.
    """
    with store.db.begin() as session:
        deployment = resources.lock_existing(session, Deployment, deployment_id)
        own = update(DeploymentAudit).filter_by(audit_id=job_id)
        fresh = own.values(stale=False, superseded=False)
        return deployment, session.scalars(fresh.returning(DeploymentAudit)).one()


def finish(session: Session, job: Job, result: AuditResult) -> DeploymentAudit:
    """Enter a report into the history, in the place of its window's earlier revisions."""
    report, model_version = result.report, result.model_version
    add_metrics(session, job, report)
    audit = session.get_one(DeploymentAudit, job.id)
    audit.verdict, audit.rows, audit.model_version = report.verdict, report.rows.used, model_version
    audit.pending = False
    audit.groups = to_jsonable_python(group_figures(report, result.label_coverage))
    if audit.schedule_id is None:
        # Or a window that was left open to the far future would be the latest for ever.
        audit.window_end = min(audit.window_end, now(session))
        audit.window_start = min(audit.window_start, audit.window_end)
    earlier = select(DeploymentAudit).where(
        DeploymentAudit.original_id == audit.original_id,
        DeploymentAudit.revision < audit.revision,
        # One that an undone batch has withdrawn is superseded already, but not yet by anything.
        ~DeploymentAudit.superseded | (DeploymentAudit.revision == audit.revision - 1),
    )
    for old in session.scalars(earlier).all():
        if old_job := resources.lock(session, Job, old.audit_id):
            request = DeploymentAuditRequest.of(old_job)
            old.superseded, request.superseded_by = True, request.superseded_by or job.id
            old_job.request = request.stored()
    return audit
