"""Sending the outbox to its webhooks, signed as Standard Webhooks describes."""

import threading
import time

import standardwebhooks
import structlog

from paritywatch.errors import InputError
from paritywatch.store import Store
from paritywatch.store.outbound import outbox, webhooks
from paritywatch.store.outbound.outbox import Claim, DeliveryResult
from paritywatch_workers.outbound import NoReplyError, post

log = structlog.get_logger(__name__)


def deliver_next(store: Store) -> bool:
    """Make one attempt at a delivery, and return whether any was due."""
    claimed = outbox.claim(store)
    if claimed is None:
        return False
    _deliver(store, claimed)
    return True


def start_due_deliveries(store: Store, shutdown: threading.Event) -> None:
    """Start a thread for each webhook that has a delivery due, so that none waits for another.

    A webhook gets one call at a time, so there are never more threads than webhooks.
    """

    def deliver_from(first: Claim) -> None:
        try:
            _deliver(store, first)
            while not shutdown.is_set() and deliver_next(store):
                pass
        except Exception:
            log.warning("delivery not settled", exc_info=True)

    while not shutdown.is_set() and (claimed := outbox.claim(store)):
        threading.Thread(target=deliver_from, args=[claimed], daemon=True).start()


def _deliver(store: Store, claimed: Claim) -> None:
    result = _attempt(store, claimed)
    outbox.settle(store, claimed, result)
    # Ids alone: some receivers keep a token in their URL.
    log.info(
        "webhook called",
        webhook_id=claimed.webhook.id,
        delivery_id=claimed.delivery.id,
        status=result.status_code,
        delivered=result.error is None,
        seconds=round(result.seconds, 3),
    )


def _attempt(store: Store, claimed: Claim) -> DeliveryResult:
    started = time.monotonic()
    try:
        reply = post(
            store.settings.allow_list,
            store.cipher.decrypt(claimed.webhook.url),
            claimed.delivery.body.encode(),
            _signed_headers(store, claimed),
            seconds=store.settings.webhook_timeout_seconds,
        )
    except (NoReplyError, InputError) as error:
        # A refusal is retried too: the operator may fix the allow-list in the meantime.
        return DeliveryResult(time.monotonic() - started, None, str(error))
    failure = None if reply.succeeded else reply.describe()
    return DeliveryResult(time.monotonic() - started, reply.status, failure, reply.retry_after)


def _signed_headers(store: Store, claimed: Claim) -> dict[str, str]:
    delivery, moment = claimed.delivery, claimed.started_at
    signatures = [
        standardwebhooks.Webhook(secret).sign(delivery.event_id, moment, delivery.body)
        for secret in webhooks.signing_secrets(store.cipher, claimed.webhook, moment)
    ]
    return {
        "webhook-id": delivery.event_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
