"""Encrypting all stored credentials with the newest key, and warning of those that are not."""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import select

from paritywatch.store import Store, resources
from paritywatch.store.encryption import MissingKeyError, is_encrypted
from paritywatch.store.tables import Endpoint, Webhook


def encrypt_all(store: Store) -> None:
    """Encrypt every credential with the first key. One that no key decrypts stays as it is."""
    if not store.cipher.encrypts:
        return

    def again(stored: str) -> str:
        with suppress(MissingKeyError):
            return store.cipher.encrypt(store.cipher.decrypt(stored))
        return stored

    with store.db() as session:
        webhooks, endpoints = (session.scalars(select(t.id)).all() for t in (Webhook, Endpoint))
    for webhook_id in webhooks:
        with store.db.begin() as session:
            if webhook := resources.lock(session, Webhook, webhook_id):
                webhook.secret = again(webhook.secret)
                webhook.old_secret = webhook.old_secret and again(webhook.old_secret)
                if webhook.is_chat:
                    webhook.url = again(webhook.url)
    for endpoint_id in endpoints:
        with store.db.begin() as session:
            if endpoint := resources.lock(session, Endpoint, endpoint_id):
                endpoint.credentials = {k: again(v) for k, v in endpoint.credentials.items()}


def warnings(store: Store) -> Iterator[str]:
    """Yield what the operator should know about credentials that are unencrypted or unreadable."""
    with store.db() as session:
        stored = {
            webhook.id: [webhook.secret, webhook.url] if webhook.is_chat else [webhook.secret]
            for webhook in session.scalars(select(Webhook))
        }
        for id, headers in session.execute(select(Endpoint.id, Endpoint.credentials)):
            stored[id] = list(headers.values())
    if not store.cipher.encrypts:
        yield (
            "The credentials of endpoints and webhooks are stored unencrypted. Set "
            "PARITYWATCH_ENCRYPTION_KEYS, and run `paritywatch migrate`."
        )
    elif not all(is_encrypted(value) for values in stored.values() for value in values):
        yield "Some credentials are still stored unencrypted. Run `paritywatch migrate`."
    if lost := [id for id, values in stored.items() if not _are_readable(store, values)]:
        yield (
            f"No key in PARITYWATCH_ENCRYPTION_KEYS decrypts the credentials of {', '.join(lost)}. "
            "Add the key that did, or have them replaced."
        )


def _are_readable(store: Store, values: list[str]) -> bool:
    try:
        for value in values:
            store.cipher.decrypt(value)
    except MissingKeyError:
        return False
    return True
