"""Deliveries as workers see them: claimed, attempted outside any transaction, and settled.

The lease is on the webhook, so each receiver gets one call at a time, and a slow one holds one
thread however long its backlog. Nothing is marked as sent before it is, so a crash repeats a call
and never loses one.
"""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus

from sqlalchemy import delete, select

from paritywatch.store import Store, resources
from paritywatch.store.database import now
from paritywatch.store.tables import Delivery, Webhook

KEPT_FOR = timedelta(days=30)
_ATTEMPTS_KEPT = 50
_LONGEST_RETRY_AFTER = 24 * 3600
# No reply at all, or one that asks us to slow down.
_OVERLOADED = (None, 429, 502, 503, 504)


@dataclass(frozen=True)
class Claim:
    """A delivery that a worker has leased for one attempt."""

    webhook: Webhook
    delivery: Delivery
    started_at: datetime


@dataclass(frozen=True)
class DeliveryResult:
    """The result of one attempt at a delivery."""

    seconds: float
    status_code: int | None
    error: str | None
    """The reason why it failed, or None if it was delivered."""
    retry_after: float = 0


def claim(store: Store) -> Claim | None:
    """Lease the longest overdue delivery of the webhook that has waited longest, if any is due."""
    settings = store.settings
    while True:
        with store.db.begin() as session:
            moment = now(session)
            due = select(Delivery).where(Delivery.next_attempt_at <= moment)
            has_work = due.where(Delivery.webhook_id == Webhook.id).exists()
            ready = select(Webhook.id).where(Webhook.enabled, Webhook.busy_until <= moment)
            webhook_id = session.scalar(ready.where(has_work).order_by(Webhook.busy_until).limit(1))
            if webhook_id is None:
                return None
            webhook = resources.lock(session, Webhook, webhook_id)
            oldest = due.where(Delivery.webhook_id == webhook_id).order_by(Delivery.next_attempt_at)
            delivery = session.scalar(oldest.limit(1))
            # Another worker, or the user, may have come between the look and the lock.
            if webhook and delivery and webhook.enabled and webhook.busy_until <= moment:
                lease = timedelta(seconds=settings.webhook_timeout_seconds + settings.lease_seconds)
                webhook.busy_until = delivery.next_attempt_at = moment + lease
                return Claim(webhook, delivery, moment)


def settle(store: Store, claimed: Claim, result: DeliveryResult) -> None:
    """Log the attempt, and end the delivery or set the time of its next."""
    delays = store.settings.webhook_retry_seconds
    with store.db.begin() as session:
        webhook = resources.lock(session, Webhook, claimed.webhook.id)
        delivery = session.get(Delivery, claimed.delivery.id)
        if webhook is None or delivery is None:
            return
        attempt = {
            "started_at": claimed.started_at.isoformat(),
            "seconds": round(result.seconds, 3),
            "status_code": result.status_code,
            "error": result.error,
        }
        delivery.attempts = [*delivery.attempts, attempt][-_ATTEMPTS_KEPT:]
        if result.error is None:
            delivery.status, delivery.next_attempt_at = "succeeded", None
        if webhook.busy_until != claimed.webhook.busy_until:
            return  # the lease lapsed, and what happens next is its new holder's to decide

        moment = now(session)
        rest = delays[0] if result.status_code in _OVERLOADED else 0
        webhook.busy_until = moment + timedelta(seconds=rest)
        if result.status_code == HTTPStatus.GONE and webhook.url == claimed.webhook.url:
            webhook.enabled = False
            delivery.status, delivery.next_attempt_at = "failed", None
        elif delivery.status == "pending":
            _back_off(delivery, delays, result.retry_after, moment)


def _back_off(
    delivery: Delivery, delays: tuple[float, ...], retry_after: float, moment: datetime
) -> None:
    if delivery.failures >= len(delays):
        delivery.status, delivery.next_attempt_at = "failed", None
        return
    # Jitter keeps what failed together from coming back together.
    delay = delays[delivery.failures] * random.uniform(1, 1.1)
    wait = max(delay, min(retry_after, _LONGEST_RETRY_AFTER))
    delivery.failures += 1
    delivery.next_attempt_at = moment + timedelta(seconds=wait)


def remove_old(store: Store) -> None:
    """Delete the deliveries that are older than `KEPT_FOR`."""
    with store.db.begin() as session:
        session.execute(delete(Delivery).where(Delivery.created_at < now(session) - KEPT_FOR))
