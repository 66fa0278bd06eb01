"""Idempotent creation of resources, and submission of jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.envelope import Envelope, Wait, wait_for
from paritywatch.monitoring.periods import Period
from paritywatch.paths import collection_path
from paritywatch.store.idempotency import create_once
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

    async def run(
        self, kind: Kind, start: Callable[[Job], None], payload: bytes | None = None
    ) -> Job:
        """Create a job and wait for it as long as the request asks.

        `start` checks the request, fills in the blank job, and records or queues it.
        """

        def save(job: Job) -> None:
            job.retention = self.retention
            start(job)

        job = await self.creation.create(Job, save, kind, payload)
        job = await wait_for(self.creation.caller, job, self.wait)
        self.creation.response.status_code = 202 if job.state in UNFINISHED else 201
        return job


async def _submission(
    creation: Creation, wait: Wait = 0, retention: Annotated[Period | None, _RETENTION] = None
) -> _Submission:
    return _Submission(creation, wait, retention)


Submission = Annotated[_Submission, Depends(_submission)]


def job_responses(envelope: type[Envelope]) -> dict[str, Any]:
    """Return the route arguments that document the 201 and 202 replies of a `Submission`."""
    return {
        "status_code": 201,
        "response_description": "It has ended: see `status`.",
        "responses": {202: {"model": envelope, "description": "Accepted, and not yet done."}},
    }
