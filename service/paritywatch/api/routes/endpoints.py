"""The routes under `/v1/endpoints`."""

from pydantic import Field

from paritywatch.api.access import Caller, Principal
from paritywatch.api.paging import Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.resource import Resource
from paritywatch.api.submission import Creation
from paritywatch.outbound.endpoint_spec import (
    BatchSize,
    EndpointSpec,
    InferenceProtocol,
    InputType,
    TimeoutSeconds,
)
from paritywatch.outbound.fields import Credentials, Name
from paritywatch.schema import Input, example
from paritywatch.store import resources, tables
from paritywatch.store.encryption import is_encrypted

router = resource_router("endpoints")


class EndpointRequest(EndpointSpec):
    """A deployed model to register."""

    model_config = example(
        name="triage",
        url="https://models.example.org/v2/models/triage/infer",
        protocol="open_inference",
        columns=["age", "visits", "sex"],
        types={"sex": "text"},
        output_name="predict_proba",
        output_column=1,
        credentials={"Authorization": "Bearer KEY"},
    )

    name: Name | None = None
    """A name for your own use."""
    credentials: Credentials = Field(default={}, repr=False)
    """Headers to send with each request. Their values are never shown again."""


class EndpointChange(Input):
    """Changes to an endpoint. A field that is left out or null keeps its value.

    The URL cannot be changed, so stored credentials cannot be sent to another host.
    """

    model_config = example(batch_size=100)

    name: Name | None = None
    """A name for your own use."""
    credentials: Credentials | None = Field(default=None, repr=False)
    """Headers that replace all the stored ones."""
    batch_size: BatchSize | None = None
    """The number of rows in one request."""
    timeout_seconds: TimeoutSeconds | None = None
    """The time limit of one request."""


class Endpoint(Resource):
    """A deployed model that schedules and diagnoses can send rows to."""

    name: str | None
    """A name for your own use."""
    url: str
    """The URL to which requests are sent."""
    protocol: InferenceProtocol
    """The inference protocol of the requests and replies."""
    columns: list[str]
    """The columns that are sent, in order."""
    types: dict[str, InputType]
    """The type in which each column is sent, where that is not `default_type`."""
    default_type: InputType
    """The type of every other column."""
    input_name: str | None
    """The one tensor that holds all columns. It is null if each has its own."""
    output_name: str | None
    """The output that holds the scores. It is null for the only one."""
    output_column: int | None
    """Which of a row's values is the score, counting from 0. It is null for the only one."""
    output_classes: list[str | int] | None
    """The negative class, then the positive. It is null if the model answers with scores."""
    batch_size: int
    """The number of rows in one request."""
    timeout_seconds: float
    """The time limit of one request."""
    credential_headers: list[str]
    """The names of the stored headers, without their values."""
    credentials_encrypted: bool | None
    """Whether they are stored encrypted, which needs a key from the operator. It is null if
    the endpoint has no credentials."""


def _show(row: tables.Endpoint) -> Endpoint:
    stored = row.credentials
    encrypted = all(map(is_encrypted, stored.values())) if stored else None
    return Endpoint.of(
        row, **row.spec, credential_headers=list(stored), credentials_encrypted=encrypted
    )


def _encrypted(caller: Principal, credentials: dict[str, str]) -> dict[str, str]:
    return {name: caller.store.cipher.encrypt(value) for name, value in credentials.items()}


@router.post("", status_code=201)
async def create_endpoint(body: EndpointRequest, caller: Caller, creation: Creation) -> Endpoint:
    """Register a deployed model. It is first called when a schedule or a diagnosis uses it."""

    def save(row: tables.Endpoint) -> None:
        caller.store.settings.allow_list.check_host(body.url)
        row.name, row.credentials = body.name, _encrypted(caller, body.credentials)
        row.spec = body.model_dump(mode="json", include=set(EndpointSpec.model_fields))
        with caller.store.db.begin() as session:
            session.add(row)

    return _show(await creation.create(tables.Endpoint, save))


@router.get("")
def list_endpoints(listing: Listing) -> Page[Endpoint]:
    """List the project's endpoints, newest first."""
    return listing.page(tables.Endpoint, _show)


@router.get("/{id}")
def get_endpoint(id: str, caller: Caller) -> Endpoint:
    """Get an endpoint's settings, without its credentials."""
    return _show(caller.find(tables.Endpoint, id))


@router.patch("/{id}")
def update_endpoint(id: str, body: EndpointChange, caller: Caller) -> Endpoint:
    """Replace its credentials, or change its name, batch size or timeout."""
    with caller.store.db.begin() as session:
        row = resources.find(session, tables.Endpoint, caller.project_id, id)
        row.name = body.name or row.name
        row.spec = row.spec | body.model_dump(exclude={"name", "credentials"}, exclude_none=True)
        if body.credentials is not None:
            row.credentials = _encrypted(caller, body.credentials)
    return _show(row)


@router.delete("/{id}", status_code=204)
def delete_endpoint(id: str, caller: Caller) -> None:
    """Remove it with its credentials. Reports stay, and a schedule that still probes it fails."""
    with caller.store.db.begin() as session:
        session.delete(resources.find(session, tables.Endpoint, caller.project_id, id))
