"""The routes under `/v1/deliveries`."""

from datetime import datetime
from typing import Annotated

from fastapi import Query

from paritywatch.api.access import Caller
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.resource import Resource
from paritywatch.schema import Output
from paritywatch.store import tables
from paritywatch.store.outbound import webhooks
from paritywatch.store.tables import DeliveryStatus

router = resource_router("deliveries")


class DeliveryAttempt(Output):
    """One call to a receiver. The body of its reply is never read."""

    started_at: datetime
    """The time at which the call began."""
    seconds: float
    """The duration of the call."""
    status_code: int | None
    """The receiver's HTTP status. It is null if none came."""
    error: str | None
    """The reason why the call failed. It is null if the call succeeded."""


class Delivery(Resource):
    """One event for one webhook, with its attempts. It is kept for 30 days."""

    webhook_id: str
    """The webhook that it is for."""
    event_id: str
    """The event's id, which every attempt sends as the header `webhook-id`."""
    event_type: str
    """The event's type, such as `alert.opened`."""
    body: str
    """The JSON that is signed and sent."""
    status: DeliveryStatus
    """The status, which is `pending` until an attempt succeeds or none is left."""
    next_attempt_at: datetime | None
    """The earliest time of the next attempt. It is null unless it is pending."""
    attempts: list[DeliveryAttempt]
    """The last 50 attempts, oldest first."""


@router.get("")
def list_deliveries(
    listing: Listing,
    webhook_id: IdFilter = None,
    status: Annotated[
        DeliveryStatus | None, Query(description="List only deliveries with this status.")
    ] = None,
) -> Page[Delivery]:
    """List the project's webhook deliveries, newest first."""
    return listing.page(tables.Delivery, Delivery.of, webhook_id=webhook_id, status=status)


@router.get("/{id}")
def get_delivery(id: str, caller: Caller) -> Delivery:
    """Get what was sent, and the result of each attempt."""
    return Delivery.of(caller.find(tables.Delivery, id))


@router.post("/{id}/retry", status_code=202)
def retry_delivery(id: str, caller: Caller) -> Delivery:
    """Send it again now, whatever its status, with the same `webhook-id` and all its retries."""
    with caller.store.db.begin() as session:
        return Delivery.of(webhooks.retry(session, caller.project_id, id))
