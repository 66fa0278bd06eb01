"""Jobs as workers see them: claimed, renewed, and settled exactly once.

The `Job` that `claim` returns is the lease. Each later step locks the row and goes on only if its
attempt number is unchanged, so a worker that wakes after its lease has lapsed can write nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from paritywatch.store import Store, jobs, resources
from paritywatch.store.database import now
from paritywatch.store.tables import Job

# A job's last step is to gather its parts, so only its end shows as complete.
_ALMOST_DONE = 0.99


class LeaseLostError(Exception):
    """The job was cancelled, deleted or given to another worker."""


def claim(store: Store, job_id: str) -> Job | None:
    """Take a queued job. Messages can repeat, and all but the first find nothing to take."""
    with store.db.begin() as session:
        job = resources.lock(session, Job, job_id)
        if job is None or job.state != "queued":
            return None
        moment = now(session)
        job.state = "running"
        job.attempt += 1
        job.claimed_at, job.started_at = moment, job.started_at or moment
        job.lease_until = moment + timedelta(seconds=store.settings.lease_seconds)
        return job


@contextmanager
def _holding(store: Store, lease: Job) -> Iterator[tuple[Session, Job, Job | None]]:
    with store.db.begin() as session:
        parent = resources.lock(session, Job, lease.parent_id)
        job = resources.lock(session, Job, lease.id)
        if job is None or (job.state, job.attempt) != ("running", lease.attempt):
            raise LeaseLostError(lease.id)
        yield session, job, parent


def renew(store: Store, lease: Job, progress: float) -> None:
    """Extend the lease and record progress, or raise `LeaseLostError`."""
    with _holding(store, lease) as (session, job, parent):
        job.lease_until = now(session) + timedelta(seconds=store.settings.lease_seconds)
        job.progress = max(job.progress, min(progress, _ALMOST_DONE))
        if parent:
            _update_parent(session, parent)


def succeed(
    store: Store,
    lease: Job,
    result: bytes | None,
    also: Callable[[Session], object] | None = None,
) -> None:
    """Store the result, and whatever `also` adds, in one transaction."""
    with _holding(store, lease) as (session, job, parent):
        job.result = result
        if also:
            also(session)
        jobs.end(session, job, "succeeded")
        if parent:
            _update_parent(session, parent)
    if parent is None:
        jobs.clear_scratch(store, job.id)
    elif parent.state == "queued":
        jobs.publish(store, [parent])


def save(store: Store, lease: Job, write: Callable[[Session, Job], object]) -> None:
    """Store a part of the job's work in one transaction, or raise `LeaseLostError`."""
    with _holding(store, lease) as (session, job, _):
        write(session, job)


def fail(store: Store, lease: Job, error: dict[str, Any]) -> None:
    """Fail the job. A failed part fails its parent."""
    with _holding(store, lease) as (session, job, parent):
        jobs.end(session, parent or job, "failed", error)
    jobs.clear_scratch(store, lease.parent_id or lease.id)


def split(store: Store, lease: Job, parts: Sequence[Job]) -> None:
    """Hand the work to parts. The job is queued again when the last of them succeeds."""
    with _holding(store, lease) as (session, job, _):
        job.state, job.lease_until = "waiting", None
        moment = now(session)
        for part in parts:
            part.parent_id, part.project_id, part.published_at = job.id, job.project_id, moment
        session.add_all(parts)
    jobs.publish(store, parts)


def is_on_last_attempt(store: Store, job_id: str) -> bool:
    """Return whether one more crash would fail a job that has crashed before."""
    with store.db() as session:
        crashes = session.scalar(select(Job.crashes).where(Job.id == job_id))
    return bool(crashes and crashes + 1 >= store.settings.max_attempts)


def has_parts(store: Store, job: Job) -> bool:
    """Return whether the job has been split into parts."""
    with store.db() as session:
        return bool(session.scalar(select(exists().where(Job.parent_id == job.id))))


def release(store: Store, lease: Job, *, crashed: bool, only_if_lapsed: bool = False) -> None:
    """Queue the job again, unless it has now crashed its worker too often."""
    with _holding(store, lease) as (session, job, parent):
        if only_if_lapsed and job.lease_until and job.lease_until > now(session):
            return
        job.crashes += crashed
        # Training is in a child process, so its worker more likely died of a neighbor. One spare
        # attempt outlasts that neighbor.
        spare = only_if_lapsed and job.queue == "training"
        if job.crashes >= store.settings.max_attempts + spare:
            reason = (
                f"Its worker died or stopped answering in each of {job.crashes} attempts. The "
                "usual cause is too little memory: send less data, or give the workers more."
            )
            jobs.end(session, parent or job, "failed", jobs.failure(reason, 500))
            return
        job.state, job.lease_until, job.published_at = "queued", None, now(session)
    jobs.publish(store, [job])


def _update_parent(session: Session, parent: Job) -> None:
    progress, unfinished = session.execute(
        select(func.avg(Job.progress), func.count().filter(Job.state != "succeeded")).where(
            Job.parent_id == parent.id
        )
    ).one()
    parent.progress = min(progress, _ALMOST_DONE)
    if not unfinished:
        parent.state, parent.published_at = "queued", now(session)
