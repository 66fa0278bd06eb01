"""What the service calls: webhooks with their outbox, and models' endpoints."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from paritywatch.outbound.chat import WebhookFormat
from paritywatch.store.tables.base import Owned, deleted_with

EventType = Literal[
    "alert.opened", "alert.resolved", "job.succeeded", "job.failed", "job.cancelled"
]
DeliveryStatus = Literal["pending", "succeeded", "failed"]


class Webhook(Owned):
    """A receiver of events, with its signing secrets and its lease."""

    __tablename__ = "webhooks"
    __table_args__ = (Index(None, "project_id", "id"),)

    name: Mapped[str | None]
    url: Mapped[str]
    events: Mapped[list[EventType]] = mapped_column(JSON)
    enabled: Mapped[bool]
    format: Mapped[WebhookFormat] = mapped_column(default="standard", server_default="standard")
    # Where people reach this service, for the links in a chat's messages.
    service_url: Mapped[str | None]
    secret: Mapped[str]
    # After a rotation the old secret signs too, until the receiver has had time to change over.
    old_secret: Mapped[str | None]
    old_secret_until: Mapped[datetime | None]
    # A worker's lease while it calls this webhook. Afterwards, when its next turn can come.
    busy_until: Mapped[datetime]

    @property
    def is_chat(self) -> bool:
        """Whether it posts to a chat. Its `url` is then a credential, and is stored as one."""
        return self.format != "standard"


class Delivery(Owned):
    """One event for one webhook: a row of the outbox, and then of the log."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "webhook_id", "next_attempt_at"),
        Index(None, "created_at"),
    )

    webhook_id: Mapped[str] = deleted_with("webhooks")
    event_id: Mapped[str]
    event_type: Mapped[str]
    # Text, so that every attempt signs and sends the same bytes.
    body: Mapped[str]
    status: Mapped[DeliveryStatus] = mapped_column(default="pending")
    # Null unless it is pending.
    next_attempt_at: Mapped[datetime | None]
    # How far it is through the retry schedule. A retry by hand starts that again.
    failures: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)


class Endpoint(Owned):
    """A deployed model that can be sent rows."""

    __tablename__ = "endpoints"
    __table_args__ = (Index(None, "project_id", "id"),)

    name: Mapped[str | None]
    spec: Mapped[dict[str, Any]]
    credentials: Mapped[dict[str, Any]]
