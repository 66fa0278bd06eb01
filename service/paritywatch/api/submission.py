"""Idempotent creation of resources, and submission of jobs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.envelope import E, Envelope, View, ViewQuery, Wait, wait_for
from paritywatch.errors import InputError
from paritywatch.monitoring.periods import Period
from paritywatch.paths import collection_path
from paritywatch.store import jobs
from paritywatch.store.idempotency import create_once
from paritywatch.store.jobs.messages import JobResult
from paritywatch.store.resources import R
from paritywatch.store.tables import UNFINISHED, Job, Kind, new_id

_KEY = Header(
    alias="Idempotency-Key",
    pattern=r"^[ -~]{1,255}$",
    description="A repeat with this key, within 24 hours, gives the same resource.",
)
_RETENTION = Query(description="Delete it this long after it ends, like `P30D`.")


@dataclass
class _Creation:
    caller: Caller
    request: Request
    response: Response
    idempotency_key: str | None

    async def create(
        self,
        table: type[R],
        save: Callable[[R], object],
        kind: Kind | None = None,
        payload: bytes | None = None,
    ) -> R:
        """Create a resource once, and set the reply's `Location` to it.

        `save` fills in and stores a row that has only its id and its project. `kind` is a job's,
        and `payload` stands for a body that was streamed.
        """
        store, project_id, noun = self.caller.store, self.caller.project_id, kind or table.noun()

        def make(resource_id: str) -> R:
            row = table(id=resource_id, project_id=project_id, **({"kind": kind} if kind else {}))
            save(row)
            return row

        if (key := self.idempotency_key) is None:
            made = await run_in_threadpool(make, new_id(noun))
        else:
            request = self.request.url.path.encode() + (payload or await self.request.body())
            once = partial(create_once, store, table, make, noun=noun, project_id=project_id)
            made = await run_in_threadpool(once, key=key, fingerprint=sha256(request).hexdigest())
        self.response.headers["Location"] = f"{collection_path(noun)}/{made.id}"
        return made


# These two are async because FastAPI would hand anything else to a thread.
async def _creation(
    caller: Caller, request: Request, response: Response, key: Annotated[str | None, _KEY] = None
) -> _Creation:
    return _Creation(caller, request, response, key)


Creation = Annotated[_Creation, Depends(_creation)]


@dataclass
class _Submission:
    creation: _Creation
    wait: float
    retention: str | None
    view: View

    async def run(
        self,
        kind: Kind,
        envelope: type[E],
        start: Callable[[Job], JobResult | None],
        payload: bytes | None = None,
    ) -> E:
        """Create a job, wait for it as long as the request asks, and return the reply about it.

        `start` checks the request and fills in the blank job. It then queues the job, or else
        records it and returns its result.
        """
        result = None

        def save(job: Job) -> None:
            nonlocal result
            job.retention = self.retention
            result = start(job)

        job = await self.creation.create(Job, save, kind, payload)
        job = await wait_for(self.creation.caller, job, self.wait)
        self.creation.response.status_code = 202 if job.state in UNFINISHED else 201
        return envelope.of(job, self.view, result)

    def without_job(self, kind: Kind, envelope: type[E], result: JobResult) -> E:
        """Return the reply about a result that is not stored, with a status of 200."""
        if self.view == "status":
            raise InputError("With `store=false` and `view=status`, nobody would see the result.")
        job = Job(id=new_id(kind), request={})
        jobs.mark_done(job)
        self.creation.response.status_code = 200
        return envelope.of(job, self.view, result)


async def _submission(
    creation: Creation,
    wait: Wait = 0,
    retention: Annotated[Period | None, _RETENTION] = None,
    view: ViewQuery = "full",
) -> _Submission:
    return _Submission(creation, wait, retention, view)


Submission = Annotated[_Submission, Depends(_submission)]


def job_responses(envelope: type[Envelope], others: Mapping[int, object] = {}) -> dict[str, Any]:
    """Return the route arguments that document the 201 and 202 replies of a `Submission`."""
    return {
        "status_code": 201,
        "response_description": "It has ended: see `status`.",
        "responses": {
            202: {"model": envelope, "description": "Accepted, and not yet done."},
            **others,
        },
    }
