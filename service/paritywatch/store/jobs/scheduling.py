"""The order in which queued jobs run: projects take turns, and their scheduled audits go first.

The broker's messages only wake the workers, one for each job. Which job runs is decided here.
"""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from paritywatch.store import Store
from paritywatch.store.broker import Queue
from paritywatch.store.database import now
from paritywatch.store.tables import DeploymentAudit, Job

Rule = Callable[[Session], ColumnElement[bool]]
"""A function that returns the condition which a job must meet to run in some slot."""

# A spare slot leaves a job to the ordinary ones for this long, so that it stays free if it can.
_GRACE = timedelta(seconds=0.25)
_SCHEDULED = Job.id.in_(select(DeploymentAudit.audit_id).where(DeploymentAudit.pending))


def next_job(store: Store, queue: Queue, rule: Rule = lambda _: true()) -> str | None:
    """Return the id of the job to run next, if any is queued.

    It is from the project with the fewest jobs running or, of several, the one served longest ago.
    """
    with store.autocommit_session() as session:
        queued = (Job.state == "queued") & (Job.queue == queue) & rule(session)
        waiting = select(Job.project_id).where(queued).distinct().subquery()
        own = (Job.project_id == waiting.c.project_id) & (Job.queue == queue)
        running = select(func.count()).where(own, Job.state == "running").scalar_subquery()
        served = select(func.max(Job.claimed_at)).where(own).scalar_subquery()
        project_id = session.scalar(
            select(waiting).order_by(running, served.nulls_first()).limit(1)
        )
        if project_id is None:
            return None
        candidates = select(Job.id).where(queued, Job.project_id == project_id)
        # A job that is handed back, as a backfill is between its turns, goes behind the others.
        in_order = candidates.order_by(~_SCHEDULED, Job.published_at, Job.created_at, Job.id)
        job_id = session.scalar(in_order.limit(1))
    # Another worker may have just taken that project's last job.
    return job_id or next_job(store, queue, rule)


def of_idle_project(session: Session) -> ColumnElement[bool]:
    """Select the jobs of projects that have no job running."""
    return _first_of_its_project(session, true())


def first_scheduled(session: Session) -> ColumnElement[bool]:
    """Select the scheduled audits of projects that have no scheduled audit running."""
    return _first_of_its_project(session, _SCHEDULED)


SPARE_SLOTS: tuple[Rule, ...] = (of_idle_project, first_scheduled)
"""A running job is never interrupted, so these slots are kept for jobs that should not wait."""


def _first_of_its_project(session: Session, kind: ColumnElement[bool]) -> ColumnElement[bool]:
    running = (Job.state == "running") & (Job.queue == "evaluation") & kind
    busy = select(Job.project_id).where(running).correlate(None)
    return kind & Job.project_id.not_in(busy) & (Job.published_at < now(session) - _GRACE)
