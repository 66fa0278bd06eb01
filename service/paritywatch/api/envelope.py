"""The status fields that every kind of job shares, and long polling for a job to finish."""

import asyncio
import time
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from paritywatch.api.access import Principal
from paritywatch.api.briefs import Brief
from paritywatch.api.problems import Problem
from paritywatch.errors import ConflictError
from paritywatch.schema import Output
from paritywatch.store.jobs.messages import JobRequest, JobResult
from paritywatch.store.tables import UNFINISHED, Job, Kind

_SHOWN_COLUMNS = (
    "id",
    "dataset_id",
    "progress",
    "created_at",
    "started_at",
    "finished_at",
    "retention",
)

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Wait = Annotated[
    float, Query(ge=0, le=60, description="Wait up to this many seconds for the job to finish.")
]
View = Literal["full", "brief", "status"]
ViewQuery = Annotated[
    View,
    Query(
        description="`brief` fills in `brief` in place of `report`, for the kinds of job that have "
        "it. `status` leaves out all that the job has produced."
    ),
]


class Envelope(Output):
    """The fields that the reply about any job has."""

    # The reply shows the fields of these two. The base request has none, which suits a spec.
    request_type: ClassVar[type[JobRequest]] = JobRequest
    result_type: ClassVar[type[JobResult]] = JobResult
    # A kind of job that has a `brief` names its type here.
    brief_type: ClassVar[type[Brief] | None] = None

    id: str
    """The job's id, which starts with its kind, as in `audit_`."""
    status: Status
    """The job's status. `succeeded`, `failed` and `cancelled` are final."""
    progress: float
    """The fraction of the work that is done, from 0 to 1."""
    error: Problem | None
    """The reason why the job failed. It is null otherwise."""
    created_at: datetime
    """The time at which the job was accepted."""
    started_at: datetime | None
    """The time at which work first began."""
    finished_at: datetime | None
    """The time at which the job ended, with any status."""
    retention: str | None
    """How long after it ended the job is kept. If it is null, the project's period holds."""

    @classmethod
    def of(cls, job: Job, view: View = "full", result: JobResult | None = None) -> Self:
        """Build the reply from the job, its request and its result. Unknown fields are null.

        A caller who still has the `result` passes it, which saves parsing the stored one.
        """
        produced: dict[str, Any] = {}
        if view != "status" and (result or job.result):
            produced = dict(result or cls.result_type.of(job))
            if view == "brief" and cls.brief_type:
                produced["brief"] = cls.brief_type.of(produced.pop("report"))
        between_steps = job.state == "waiting" or (job.state == "queued" and job.started_at)
        fields: dict[str, Any] = {
            **dict.fromkeys(cls.model_fields),
            **dict(cls.request_type.if_any(job) or ()),
            **produced,
            **{name: getattr(job, name) for name in _SHOWN_COLUMNS},
            "status": "running" if between_steps else job.state,
            "error": job.error and Problem.of(**job.error),
        }
        return cls.model_validate(fields)


E = TypeVar("E", bound=Envelope)


def find_succeeded(caller: Principal, job_id: str, kind: Kind) -> Job:
    """Return the caller's job, or raise `ConflictError` if it has not succeeded."""
    job = caller.find(Job, job_id, kind)
    if job.state != "succeeded":
        raise ConflictError(
            f"This {kind} has no result: it is {Envelope.of(job, 'status').status}."
        )
    return job


async def wait_for(caller: Principal, job: Job, seconds: float) -> Job:
    """Return the job once it has ended or `seconds` have passed.

    Between polls this holds no thread, no database connection, and nothing that others wait for.
    """
    if not seconds or job.state not in UNFINISHED:
        return job
    await caller.held.aclose()

    def unfinished() -> bool:
        with caller.store.autocommit_session() as session:
            return session.scalar(select(Job.state).where(Job.id == job.id)) in UNFINISHED

    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        # Quick jobs are noticed quickly, and slow ones cost few queries.
        await asyncio.sleep(min(0.01 + waited / 20, 0.5, seconds - waited))
        if not await run_in_threadpool(unfinished):
            break
    return await run_in_threadpool(caller.find, Job, job.id, job.kind)
