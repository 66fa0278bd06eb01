"""Sending the outbox to its webhooks, signed as Standard Webhooks describes."""

import threading
import time
from collections.abc import Callable
from functools import partial

import standardwebhooks
import structlog

from paritywatch.errors import InputError
from paritywatch.store import Store
from paritywatch.store.outbound import outbox, webhooks
from paritywatch.store.outbound.outbox import Claim, Outcome
from paritywatch_workers.outbound import NoReplyError, post

log = structlog.get_logger(__name__)

_COURIERS = 4
_POLL_SECONDS = 1
_PRUNE_SECONDS = 3600


def delivery_chores(
    store: Store, shutdown: threading.Event
) -> list[tuple[float, Callable[[], None]]]:
    """Several couriers, so that a receiver which never answers does not hold up the others."""

    def drain() -> None:
        while not shutdown.is_set() and deliver_next(store):
            pass

    prune = partial(outbox.remove_old, store)
    return [*[(_POLL_SECONDS, drain)] * _COURIERS, (_PRUNE_SECONDS, prune)]


def deliver_next(store: Store) -> bool:
    """Make one attempt, if any is due."""
    claimed = outbox.claim(store)
    if claimed is None:
        return False
    outcome = _attempt(store, claimed)
    outbox.settle(store, claimed, outcome)
    # Ids alone: some receivers keep a token in their URL.
    log.info(
        "webhook called",
        webhook_id=claimed.webhook.id,
        delivery_id=claimed.delivery.id,
        status=outcome.status_code,
        delivered=outcome.error is None,
        seconds=round(outcome.seconds, 3),
    )
    return True


def _attempt(store: Store, claimed: Claim) -> Outcome:
    started = time.monotonic()
    try:
        reply = post(
            store.settings.allow_list,
            claimed.webhook.url,
            claimed.delivery.body.encode(),
            _signed_headers(claimed),
            seconds=store.settings.webhook_timeout_seconds,
        )
    except (NoReplyError, InputError) as error:
        # A refusal is retried too: the operator may mend the allow-list in the meantime.
        return Outcome(time.monotonic() - started, None, str(error))
    failure = None if reply.succeeded else reply.describe()
    return Outcome(time.monotonic() - started, reply.status, failure, reply.retry_after)


def _signed_headers(claimed: Claim) -> dict[str, str]:
    delivery, moment = claimed.delivery, claimed.started_at
    signatures = [
        standardwebhooks.Webhook(secret).sign(delivery.event_id, moment, delivery.body)
        for secret in webhooks.signing_secrets(claimed.webhook, moment)
    ]
    return {
        "webhook-id": delivery.event_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
