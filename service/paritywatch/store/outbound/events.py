"""Events, written to the outbox in the transaction that causes them: both happen, or neither."""

from collections.abc import Mapping
from typing import Literal, cast

from pydantic_core import to_json
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from paritywatch.outbound.chat import Notice, chat_message
from paritywatch.paths import collection_path
from paritywatch.store.database import now
from paritywatch.store.tables import Delivery, EventType, Job, Webhook, new_id

# Without the lock, a webhook deleted just now would fail the caller's whole transaction.
_ENABLED = (
    select(Webhook)
    .where(Webhook.project_id == bindparam("project_id"), Webhook.enabled)
    .with_for_update(read=True, key_share=True)
)


def emit(
    session: Session,
    project_id: str,
    type: EventType,
    data: Mapping[str, object],
    notice: Notice | None = None,
) -> None:
    """Queue an event for the webhooks that want it. `data` is ids and figures, and never rows."""
    webhooks = session.scalars(_ENABLED, {"project_id": project_id})
    if subscribed := [webhook for webhook in webhooks if type in webhook.events]:
        blank = {w: Delivery(id=new_id("delivery"), project_id=project_id) for w in subscribed}
        queue(session, blank, type, data, notice)


def emit_job_ended(session: Session, job: Job) -> None:
    """Emit the event that a job has ended. Its report and its error stay behind the API key."""
    if job.parent_id is None:
        data = {"id": job.id, "kind": job.kind, "status": job.state, "dataset_id": job.dataset_id}
        title, path = (
            f"{job.kind.capitalize()} {job.state}",
            f"{collection_path(job.kind)}/{job.id}",
        )
        notice = Notice(title, f"The job {job.id} has ended.", path, "Open the job")
        emit(session, job.project_id, cast(EventType, f"job.{job.state}"), data, notice)


def queue(
    session: Session,
    deliveries: Mapping[Webhook, Delivery],
    type: EventType | Literal["webhook.test"],
    data: Mapping[str, object],
    notice: Notice | None,
) -> None:
    """Fill in a blank delivery for each webhook with one event, in its format, and add them."""
    event_id, moment = new_id("event"), now(session)
    for webhook, delivery in deliveries.items():
        content: dict[str, object] = {"type": type, "timestamp": moment, "data": dict(data)}
        if webhook.is_chat:
            in_words = notice or Notice(
                type, "The log has this event.", "/v1/deliveries", "Open it"
            )
            content = chat_message(webhook.format, in_words, webhook.service_url or "")
        body = to_json(content, inf_nan_mode="null")
        delivery.update(webhook_id=webhook.id, event_id=event_id, event_type=type)
        delivery.update(body=body.decode(), created_at=moment, next_attempt_at=moment)
        session.add(delivery)
