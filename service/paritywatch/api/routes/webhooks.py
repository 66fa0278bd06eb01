"""The routes under `/v1/webhooks`."""

from base64 import b64decode
from datetime import timedelta
from functools import partial
from typing import Annotated, Self, get_args

from fastapi import Request
from pydantic import AfterValidator, Field

from paritywatch.api.access import Caller
from paritywatch.api.paging import Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.resource import Resource
from paritywatch.api.routes.deliveries import Delivery
from paritywatch.api.submission import Creation
from paritywatch.outbound.chat import WebhookFormat
from paritywatch.outbound.fields import Name, Url
from paritywatch.schema import Input, example
from paritywatch.store import tables
from paritywatch.store.encryption import Cipher, is_encrypted
from paritywatch.store.outbound import webhooks
from paritywatch.store.tables import EventType

router = resource_router("webhooks")


def _standard_secret(text: str) -> str:
    secret = text.strip()
    try:
        key = b64decode(secret.removeprefix(webhooks.SECRET_PREFIX), validate=True)
    except ValueError:
        key = b""
    if not secret.startswith(webhooks.SECRET_PREFIX) or not 24 <= len(key) <= 64:
        raise ValueError("Write whsec_ and then 24 to 64 random bytes in base64, or leave it out")
    return secret


Secret = Annotated[str, AfterValidator(_standard_secret)]
Events = Annotated[
    list[EventType], Field(min_length=1), AfterValidator(lambda types: list(dict.fromkeys(types)))
]


class WebhookRequest(Input):
    """A receiver to register."""

    model_config = example(
        url="https://hooks.example.org/paritywatch", events=["alert.opened", "alert.resolved"]
    )

    url: Url
    """The URL to which events are posted. The operator must allow its host."""
    events: Events = Field(default=list(get_args(EventType)))
    """The types of event to send. A chat gets only those of alerts, unless you list others."""
    format: WebhookFormat = "standard"
    """The form of each body: the event as JSON, or a message for Slack or Microsoft Teams."""
    service_url: Url | None = None
    """Where people reach this service, for the links in a chat's messages. By default, the address
    that this request was sent to."""
    name: Name | None = None
    """A name for your own use."""
    secret: Secret | None = Field(default=None, repr=False)
    """The signing secret: `whsec_` and 24 to 64 bytes in base64. If you send none, one is made and
    shown once."""


class WebhookChange(Input):
    """Changes to a webhook. A field that is left out or null keeps its value."""

    model_config = example(enabled=False)

    url: Url | None = None
    """A new URL, to which pending deliveries are sent too."""
    events: Events | None = None
    """The types to send from now on."""
    format: WebhookFormat | None = None
    """The form of each body from now on."""
    service_url: Url | None = None
    """Where people reach this service, for the links in a chat's messages."""
    name: Name | None = None
    """A name for your own use."""
    enabled: bool | None = None
    """Whether it gets events. While it is false, new events are dropped and pending deliveries
    wait."""


class SecretRotation(Input):
    """A webhook's next signing secret."""

    model_config = example(overlap_seconds=3600)

    secret: Secret | None = Field(default=None, repr=False)
    """The new secret. If you send none, one is made and shown once."""
    overlap_seconds: int = Field(default=24 * 3600, ge=0, le=7 * 24 * 3600)
    """For this long, events are signed with the old secret too."""


class Webhook(Resource):
    """A receiver of signed events, as Standard Webhooks describes them."""

    name: str | None
    """A name for your own use."""
    url: str
    """The URL to which events are posted. A chat's is secret, and has `***` after its host."""
    events: list[EventType]
    """The types that are sent."""
    format: WebhookFormat
    """The form of each body."""
    service_url: str | None
    """The address that the links in a chat's messages start with."""
    enabled: bool
    """Whether it gets events. It is false once you have turned it off, or its receiver has answered
    410."""
    secret_encrypted: bool
    """Whether its secret is stored encrypted, which needs a key from the operator."""

    @classmethod
    def showing(cls, cipher: Cipher, row: tables.Webhook, **fields: object) -> Self:
        """Return the reply that shows a stored webhook."""
        return cls.of(
            row,
            url=webhooks.shown_url(cipher, row),
            secret_encrypted=is_encrypted(row.secret),
            **fields,
        )


class WebhookWithSecret(Webhook):
    """A webhook, in the one reply that can show its secret."""

    secret: str | None
    """The signing secret, which is not shown again. It is null if you supplied it, or if this
    repeats an earlier request."""

    @classmethod
    def revealing(cls, cipher: Cipher, row: tables.Webhook, just_made: str) -> Self:
        """Return the reply, with the secret only if this request generated it."""
        is_new = webhooks.has_secret(cipher, row, just_made)
        return cls.showing(cipher, row, secret=just_made if is_new else None)


@router.post("", status_code=201)
async def create_webhook(
    body: WebhookRequest, caller: Caller, creation: Creation, request: Request
) -> WebhookWithSecret:
    """Have alerts and finished jobs posted to a URL."""
    fresh = webhooks.new_secret()

    def save(row: tables.Webhook) -> None:
        caller.store.settings.allow_list.check_host(body.url)
        row.update(**dict(body) | {"secret": body.secret or fresh, "enabled": True})
        row.service_url = body.service_url or str(request.base_url)
        if body.format != "standard" and "events" not in body.model_fields_set:
            row.events = ["alert.opened", "alert.resolved"]
        webhooks.add(caller.store, row)

    row = await creation.create(tables.Webhook, save)
    return WebhookWithSecret.revealing(caller.store.cipher, row, fresh)


@router.get("")
def list_webhooks(listing: Listing, caller: Caller) -> Page[Webhook]:
    """List the project's webhooks, newest first."""
    return listing.page(tables.Webhook, partial(Webhook.showing, caller.store.cipher))


@router.get("/{id}")
def get_webhook(id: str, caller: Caller) -> Webhook:
    """Get a webhook's settings, without its secret. `/v1/deliveries` has its log."""
    return Webhook.showing(caller.store.cipher, caller.find(tables.Webhook, id))


@router.patch("/{id}")
def update_webhook(id: str, body: WebhookChange, caller: Caller, request: Request) -> Webhook:
    """Change its URL, events, format or name, or turn it off or on."""
    cipher = caller.store.cipher
    with caller.store.db.begin() as session:
        row = webhooks.find_locked(session, caller.project_id, id)
        if body.url:
            caller.store.settings.allow_list.check_host(body.url)
        # A client may send back the masked URL that it was shown.
        url = None if body.url == webhooks.shown_url(cipher, row) else body.url
        webhooks.set_receiver(cipher, row, url, body.format)
        row.update(**body.model_dump(exclude_none=True, exclude={"url", "format"}))
        row.service_url = row.service_url or str(request.base_url)
    return Webhook.showing(cipher, row)


@router.post("/{id}/secret")
def rotate_webhook_secret(id: str, body: SecretRotation, caller: Caller) -> WebhookWithSecret:
    """Replace its signing secret, with time for the receiver to change over."""
    fresh, overlap = webhooks.new_secret(), timedelta(seconds=body.overlap_seconds)
    with caller.store.db.begin() as session:
        row = webhooks.find_locked(session, caller.project_id, id)
        webhooks.rotate(session, caller.store.cipher, row, body.secret or fresh, overlap)
    return WebhookWithSecret.revealing(caller.store.cipher, row, fresh)


@router.post("/{id}/test", status_code=202)
async def test_webhook(id: str, caller: Caller, creation: Creation) -> Delivery:
    """Queue a `webhook.test` event for it. `Location` is the delivery to follow."""

    def save(delivery: tables.Delivery) -> None:
        with caller.store.db.begin() as session:
            webhook = webhooks.find_locked(session, caller.project_id, id)
            webhooks.send_test(session, webhook, delivery)

    return Delivery.of(await creation.create(tables.Delivery, save))


@router.delete("/{id}", status_code=204)
def delete_webhook(id: str, caller: Caller) -> None:
    """Remove it, with its log and whatever it has not yet been sent."""
    with caller.store.db.begin() as session:
        session.delete(webhooks.find_locked(session, caller.project_id, id))
