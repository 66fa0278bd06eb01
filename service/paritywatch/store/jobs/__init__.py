"""Jobs as users see them: submitted, ended, cancelled and deleted."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, select, true
from sqlalchemy.orm import Session

from paritywatch.errors import TooManyError, UnavailableError
from paritywatch.store import Store, blob_keys, resources
from paritywatch.store.database import now
from paritywatch.store.outbound import events
from paritywatch.store.tables import UNFINISHED, Job, State


def failure(detail: str, status: int = 422) -> dict[str, Any]:
    """Return a failed job's stored error. Its status is 422 for bad input, and 500 for a fault."""
    return {"status": status, "detail": detail}


def submit(store: Store, job: Job) -> None:
    """Store a job and then publish it, so that a worker finds the row when the message arrives."""
    limit = store.settings.limits.queued_jobs
    with store.db.begin() as session:
        top_level = (Job.project_id == job.project_id) & Job.parent_id.is_(None)
        if resources.count(session, top_level, Job.state.in_(UNFINISHED)) >= limit:
            raise TooManyError(
                f"This project has {limit:,} unfinished jobs, which is the limit. "
                "Wait for some, or cancel them."
            )
        job.published_at = now(session)
        session.add(job)
    publish(store, [job])


def mark_done(job: Job) -> None:
    """Describe a new job as one that has succeeded just now."""
    job.created_at = job.started_at = job.finished_at = datetime.now(UTC)
    job.state, job.progress = "succeeded", 1.0


def record(session: Session, job: Job, result: bytes, *, announce: bool = True) -> None:
    """Add a job that was quick enough to do inside its request, or inside another job."""
    mark_done(job)
    job.result = result
    session.add(job)
    session.flush()
    if announce:
        events.emit_job_ended(session, job)


def publish(store: Store, jobs: Iterable[Job]) -> None:
    """Send jobs to their queues. An outage is ignored, since `recovery` publishes them again."""
    with suppress(UnavailableError):
        for job in jobs:
            store.broker.publish(job.id, job.queue)


def end(session: Session, job: Job, state: State, error: dict[str, Any] | None = None) -> None:
    """End a locked job. Its parts go with it, and their workers notice at the next renewal."""
    job.state, job.error, job.lease_until, job.finished_at = state, error, None, now(session)
    if state == "succeeded":
        job.progress = 1.0
    session.execute(delete(Job).where(Job.parent_id == job.id))
    events.emit_job_ended(session, job)


def stop(store: Store, job_id: str, error: dict[str, Any] | None = None) -> None:
    """Cancel a job, or fail it for the reason given. One that has ended stays as it is."""
    with store.db.begin() as session:
        job = resources.lock(session, Job, job_id)
        if job is not None and job.state in UNFINISHED:
            end(session, job, "failed" if error else "cancelled", error)
    clear_scratch(store, job_id)


def clear_scratch(store: Store, job_id: str) -> None:
    """Delete a job's temporary blobs, unless the blob store is down."""
    with suppress(UnavailableError):  # the sweeper gets it later
        store.blobs.delete(blob_keys.scratch(job_id))


def remove(store: Store, job: Job, only_if: ColumnElement[bool] | None = None) -> bool:
    """Delete a job with all that it made, and fail the jobs that still needed it.

    Return False if it was gone already, or does not meet the condition.
    """
    with store.db.begin() as session:
        chosen = delete(Job).where(Job.id == job.id, true() if only_if is None else only_if)
        if not session.connection().execute(chosen).rowcount:
            return False
        dependents = session.scalars(
            select(Job.id).where(Job.dataset_id == job.id, Job.state.in_(UNFINISHED))
        ).all()
    for dependent in dependents:
        stop(store, dependent, failure("Its dataset was deleted before it finished."))
    with suppress(UnavailableError):
        store.blobs.delete(job.id)
        if job.dataset_id:
            store.blobs.delete(blob_keys.derived_rows(job))
    return True
