"""Events, written to the outbox in the transaction that causes them: both happen, or neither."""

from collections.abc import Mapping
from typing import Literal, cast

from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.orm import Session

from paritywatch.store.database import now
from paritywatch.store.tables import Delivery, EventType, Job, Webhook, new_id


def emit(session: Session, project_id: str, type: EventType, data: Mapping[str, object]) -> None:
    """Queue an event for the webhooks that want it. `data` is ids and figures, and never rows."""
    enabled = select(Webhook).where(Webhook.project_id == project_id, Webhook.enabled)
    # Without the lock, a webhook deleted just now would fail the caller's whole transaction.
    webhooks = session.scalars(enabled.with_for_update(read=True, key_share=True))
    if subscribed := [webhook.id for webhook in webhooks if type in webhook.events]:
        blank = {id: Delivery(id=new_id("delivery"), project_id=project_id) for id in subscribed}
        queue(session, blank, type, data)


def emit_job_ended(session: Session, job: Job) -> None:
    """Emit the event that a job has ended. Its report and its error stay behind the API key."""
    if job.parent_id is None:
        data = {"id": job.id, "kind": job.kind, "status": job.state, "dataset_id": job.dataset_id}
        emit(session, job.project_id, cast(EventType, f"job.{job.state}"), data)


def queue(
    session: Session,
    deliveries: Mapping[str, Delivery],
    type: EventType | Literal["webhook.test"],
    data: Mapping[str, object],
) -> None:
    """Fill in blank deliveries, given by their webhooks' ids, with one event and add them."""
    event_id, moment = new_id("event"), now(session)
    body = to_json({"type": type, "timestamp": moment, "data": dict(data)}, inf_nan_mode="null")
    for webhook_id, delivery in deliveries.items():
        delivery.update(webhook_id=webhook_id, event_id=event_id, event_type=type)
        delivery.update(body=body.decode(), created_at=moment, next_attempt_at=moment)
        session.add(delivery)
