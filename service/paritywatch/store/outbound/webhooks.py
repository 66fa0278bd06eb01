"""Webhooks as users see them: made, given a new secret, tested, and their deliveries retried."""

import secrets
from base64 import b64encode
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from sqlalchemy.orm import Session

from paritywatch.errors import ConflictError, InputError
from paritywatch.outbound.chat import Notice, WebhookFormat
from paritywatch.store import Store, resources
from paritywatch.store.database import now
from paritywatch.store.encryption import Cipher, MissingKeyError
from paritywatch.store.outbound import events
from paritywatch.store.tables import Delivery, Webhook

SECRET_PREFIX = "whsec_"
_MASK = "***"


def new_secret() -> str:
    """Return a random signing secret in the Standard Webhooks format."""
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def add(store: Store, webhook: Webhook) -> Webhook:
    """Store a webhook with its credentials encrypted, unless its project has reached the limit."""
    with store.db.begin() as session:
        count = resources.count(session, Webhook.project_id == webhook.project_id) + 1
        excess = "The project would have {} webhooks"
        store.settings.limits.enforce("webhooks", count, excess, "Delete one first.")
        webhook.secret, webhook.busy_until = store.cipher.encrypt(webhook.secret), now(session)
        set_receiver(store.cipher, webhook, webhook.url, webhook.format)
        session.add(webhook)
    return webhook


def set_receiver(
    cipher: Cipher, webhook: Webhook, url: str | None, format: WebhookFormat | None
) -> None:
    """Change the URL, the format or both. A chat's URL is a credential, and so is encrypted."""
    format = format or webhook.format
    if url is None and webhook.is_chat and format == "standard":
        raise InputError(
            "A chat's URL is secret, so send `url` too to make this webhook `standard`."
        )
    if url is None and not webhook.is_chat:
        url = webhook.url
    webhook.format = format
    if url is not None:
        webhook.url = cipher.encrypt(url) if webhook.is_chat else url


def shown_url(cipher: Cipher, webhook: Webhook) -> str:
    """Return the URL as replies show it. Of a chat's, that is the host alone."""
    if not webhook.is_chat:
        return webhook.url
    with suppress(MissingKeyError):
        url = urlsplit(cipher.decrypt(webhook.url))
        return f"{url.scheme}://{url.netloc}/{_MASK}"
    return _MASK


def find_locked(session: Session, project_id: str, webhook_id: str) -> Webhook:
    """Return a project's webhook, locked until the transaction ends."""
    found = resources.find(session, Webhook, project_id, webhook_id)
    return resources.lock_existing(session, Webhook, found.id)


def has_secret(cipher: Cipher, webhook: Webhook, secret: str) -> bool:
    """Return whether this is a webhook's current secret."""
    with suppress(MissingKeyError):
        return cipher.decrypt(webhook.secret) == secret
    return False


def rotate(
    session: Session, cipher: Cipher, webhook: Webhook, secret: str, overlap: timedelta
) -> None:
    """Replace the secret. Repeating the same secret keeps the old one, which is still in use."""
    if not has_secret(cipher, webhook, secret):
        webhook.old_secret, webhook.secret = webhook.secret, cipher.encrypt(secret)
    webhook.old_secret_until = now(session) + overlap


def signing_secrets(cipher: Cipher, webhook: Webhook, moment: datetime) -> list[str]:
    """Return the current secret, and the previous one while their overlap lasts."""
    signing = [cipher.decrypt(webhook.secret)]
    if webhook.old_secret and webhook.old_secret_until and moment < webhook.old_secret_until:
        with suppress(MissingKeyError):  # It may have been replaced for that very reason.
            signing.append(cipher.decrypt(webhook.old_secret))
    return signing


def send_test(session: Session, webhook: Webhook, delivery: Delivery) -> None:
    """Fill in a blank delivery with a `webhook.test` event, and queue it."""
    _require_enabled(webhook)
    text, path = "This webhook works.", f"/v1/webhooks/{webhook.id}"
    notice = Notice("A test from paritywatch", text, path, "Open the webhook")
    events.queue(session, {webhook: delivery}, "webhook.test", {"webhook_id": webhook.id}, notice)


def retry(session: Session, project_id: str, delivery_id: str) -> Delivery:
    """Make a delivery due now, and restart its retry schedule."""
    delivery = resources.find(session, Delivery, project_id, delivery_id)
    _require_enabled(find_locked(session, project_id, delivery.webhook_id))
    session.refresh(delivery)
    delivery.status, delivery.failures, delivery.next_attempt_at = "pending", 0, now(session)
    return delivery


def _require_enabled(webhook: Webhook) -> None:
    if not webhook.enabled:
        raise ConflictError('The webhook is disabled. PATCH it with {"enabled": true} first.')
