"""Routes for load balancers and orchestrators. They need no key."""

from typing import Literal

from fastapi import APIRouter, Request

from paritywatch.api.problems import problem_responses
from paritywatch.errors import UnavailableError
from paritywatch.schema import Output
from paritywatch.store.outages import parts_down

router = APIRouter(tags=["health"])


class Health(Output):
    """The reply of a health check that has passed."""

    status: Literal["ok"]
    """This is always `ok`, since a failed check is a problem reply."""


@router.get("/healthz")
async def check_health() -> Health:
    """Check that the process is alive, without checking its dependencies."""
    return Health(status="ok")


@router.get("/readyz", responses=problem_responses(503))
def check_readiness(request: Request) -> Health:
    """Check that the database, broker and blob store answer. `detail` names any that fail."""
    if down := parts_down(request.app.state.authenticator.store):
        raise UnavailableError(f"Not ready: {', '.join(down)}.")
    return Health(status="ok")
