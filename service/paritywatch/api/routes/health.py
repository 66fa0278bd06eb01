"""Routes for load balancers and orchestrators. They need no key."""

from typing import Literal

from fastapi import APIRouter, Request

from paritywatch.api.problems import problem_responses
from paritywatch.errors import UnavailableError
from paritywatch.schema import Output
from paritywatch.store.outages import parts_down

router = APIRouter(tags=["health"])


class Health(Output):
    status: Literal["ok"]
    """Anything else is a problem reply."""


@router.get("/healthz")
async def check_health() -> Health:
    """The process is alive. No other part is asked."""
    return Health(status="ok")


@router.get("/readyz", responses=problem_responses(503))
def check_readiness(request: Request) -> Health:
    """The database, the broker and the blob store all answer. If not, `detail` names them."""
    if down := parts_down(request.app.state.authenticator.store):
        raise UnavailableError(f"Not ready: {', '.join(down)}.")
    return Health(status="ok")
