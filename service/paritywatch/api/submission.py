"""What every POST that creates does: make the resource once, and say where it is."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Caller
from paritywatch.api.envelope import Envelope, Wait, wait_for
from paritywatch.store.idempotency import create_once
from paritywatch.store.resources import R
from paritywatch.store.tables import UNFINISHED, Job, Kind, new_id

_PLURALS = {"study": "studies", "diagnosis": "diagnoses", "delivery": "deliveries"}

_KEY = Header(
    alias="Idempotency-Key",
    pattern=r"^[ -~]{1,255}$",
    description="A repeat with this key, within 24 hours, gives the same resource.",
)


@dataclass
class _Creation:
    caller: Caller
    request: Request
    response: Response
    idempotency_key: str | None

    async def create(
        self, table: type[R], noun: str, make: Callable[[str], R], payload: bytes | None = None
    ) -> R:
        """`make` gets the new id. `payload` stands for a body that was streamed."""
        if self.idempotency_key is None:
            made = await run_in_threadpool(make, new_id(noun))
        else:
            fingerprint = hashlib.sha256(self.request.url.path.encode())
            fingerprint.update(payload or await self.request.body())
            made = await run_in_threadpool(
                create_once,
                self.caller.store,
                table,
                make,
                noun=noun,
                project_id=self.caller.project_id,
                key=self.idempotency_key,
                fingerprint=fingerprint.hexdigest(),
            )
        self.response.headers["Location"] = f"/v1/{_PLURALS.get(noun, noun + 's')}/{made.id}"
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

    async def run(
        self, kind: Kind, start: Callable[[Job], None], payload: bytes | None = None
    ) -> Job:
        """`start` checks the request, fills in a blank job, and records or queues it."""
        caller = self.creation.caller

        def make(job_id: str) -> Job:
            job = Job(id=job_id, project_id=caller.project_id, kind=kind)
            start(job)
            return job

        job = await self.creation.create(Job, kind, make, payload)
        job = await wait_for(caller, job, self.wait)
        self.creation.response.status_code = 202 if job.state in UNFINISHED else 201
        return job


async def _submission(creation: Creation, wait: Wait = 0) -> _Submission:
    return _Submission(creation, wait)


Submission = Annotated[_Submission, Depends(_submission)]


def job_responses(envelope: type[Envelope]) -> dict[str, Any]:
    """The arguments that document a route which answers through a `Submission`."""
    return {
        "status_code": 201,
        "response_description": "It has ended: see `status`.",
        "responses": {202: {"model": envelope, "description": "Accepted, and not yet done."}},
    }
