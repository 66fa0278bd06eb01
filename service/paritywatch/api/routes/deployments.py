"""The routes under `/v1/deployments`."""

from typing import Annotated, Any, Self

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, StrictInt, model_validator

from paritywatch.api.access import Caller, by_id
from paritywatch.api.access_logging import AccessDetails
from paritywatch.api.admission import admission_of
from paritywatch.api.paging import Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.submission import Creation
from paritywatch.errors import InputError
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.inputs.values import Value
from paritywatch.monitoring.batches import stored_subject
from paritywatch.monitoring.overview import Deployment
from paritywatch.monitoring.periods import Moment, Period, Zone
from paritywatch.monitoring.spec import DeploymentSpec, Name, RetiredGroups
from paritywatch.monitoring.spec_changes import CHANGEABLE
from paritywatch.schema import Input, Output, example
from paritywatch.store import deployments, resources, tables
from paritywatch.store.deployments import baselines, erasure, retention
from paritywatch.store.jobs.redaction import refuse_listed_subjects

router = resource_router("deployments")


class DeploymentRequest(Input):
    """A model in production, to be monitored."""

    model_config = example(
        name="triage",
        spec={
            "id": "visit",
            "timestamp": "time",
            "label": "ill",
            "score": "risk",
            "sensitive": ["sex"],
            "subject": "patient",
            "reference": {"sex": "male"},
        },
        timezone="Europe/Oslo",
        retention="P1Y",
    )

    name: Name
    """A name for your own use."""
    spec: DeploymentSpec
    """The roles of the columns. The threshold, the criteria and the references can change later."""
    timezone: Zone = "UTC"
    """The time zone of timestamps that have no offset."""
    retention: Period | None = None
    """How long after its timestamp a row is kept, like `P90D`. By default, for ever."""


class DeploymentChange(Input):
    """Changes to a deployment. A field that is left out keeps its value."""

    model_config = example(retention="P180D")

    name: Name | None = None
    """A name for your own use."""
    retention: Period | None = None
    """The new retention period. Null keeps rows for ever, and a shorter period deletes the older
    rows permanently."""
    negative: Value | None = None
    """A new negative value, if a typo was taken for it. Rows that are already stored stay
    negative."""
    baseline_audit_id: Name | None = None
    """The audit that later windows are compared with, of this deployment or of a dataset. Null
    makes its first windows the baseline again."""
    retired_groups: RetiredGroups | None = None
    """For each sensitive column, the groups that are no longer served. A window that lacks any
    other group that the deployment has had cannot be `fair`."""
    threshold: float | None = None
    """The spec's new `threshold`, in place of its `threshold` or `top`."""
    top: float | None = None
    """The spec's new `top`, in place of its `threshold` or `top`."""
    criteria: list[CriterionName] | None = None
    """The spec's new `criteria`."""
    reference: dict[Name, Value] | None = None
    """New reference groups, for the sensitive columns that are named."""
    effective_from: Moment | None = None
    """Windows that end after this time are judged under the four fields above. By default, now.
    Reports that exist stay as they are."""

    @property
    def of_spec(self) -> dict[str, Any]:
        """The new values for the spec."""
        return self.model_dump(include=set(CHANGEABLE), exclude_none=True)

    @model_validator(mode="after")
    def _time_has_a_change(self) -> Self:
        if self.effective_from and not self.of_spec:
            raise ValueError(f"with `effective_from`, change one of {', '.join(CHANGEABLE)}")
        return self


class ErasureRequest(Input):
    """The records to erase. They are named in a body, since URLs end up in logs."""

    model_config = example(subject="7")

    subject: Name | StrictInt | None = None
    """A value of the deployment's `subject` column."""
    ids: list[Name | StrictInt] | None = Field(default=None, max_length=10_000)
    """The ids of the records, in place of `subject`."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.subject is None) == (self.ids is None):
            raise ValueError("send either `subject` or `ids`")
        return self


class Erasure(Output):
    """What an erasure removed."""

    erased: int
    """The number of records that were erased, each with its outcome."""


Found = Annotated[tables.Deployment, by_id(tables.Deployment)]


@router.post("", status_code=201)
async def create_deployment(
    body: DeploymentRequest, caller: Caller, creation: Creation
) -> Deployment:
    """Register a model. Then send its predictions and outcomes, and give it a schedule."""

    def save(row: tables.Deployment) -> None:
        refuse_listed_subjects(body.spec)
        row.update(**body.model_dump(mode="json"))
        deployments.add(caller.store, row)

    return deployments.show(await creation.create(tables.Deployment, save))


@router.get("")
def list_deployments(listing: Listing) -> Page[Deployment]:
    """List the project's deployments, newest first."""
    return listing.page(tables.Deployment, deployments.show)


@router.get("/{id}")
def get_deployment(deployment: Found) -> Deployment:
    """Get a deployment's spec, with the reference groups that have been fixed so far."""
    return deployments.show(deployment)


@router.patch("/{id}")
def update_deployment(deployment: Found, body: DeploymentChange, caller: Caller) -> Deployment:
    """Change its settings or, from a stated time, its threshold, criteria or references."""
    with caller.store.db.begin() as session:
        deployment = resources.lock_existing(session, tables.Deployment, deployment.id)
        deployment.name = body.name or deployment.name
        if body.of_spec:
            deployments.change_spec(session, deployment, body.of_spec, body.effective_from)
        if body.negative is not None:
            deployments.set_negative(deployment, body.negative)
        if "retention" in body.model_fields_set:
            retention.set_retention(session, deployment, body.retention)
        if "baseline_audit_id" in body.model_fields_set:
            baselines.choose(session, deployment, body.baseline_audit_id)
        if "retired_groups" in body.model_fields_set:
            deployments.retire_groups(deployment, body.retired_groups or {})
    return deployments.show(deployment)


@router.delete("/{id}", status_code=204)
def delete_deployment(deployment: Found, caller: Caller) -> None:
    """Remove it with its rows, schedules and alerts. Its audits' reports stay."""
    retention.remove_deployment(caller.store, deployment.id)


@router.post("/{id}/erasures")
async def erase_records(
    request: Request, deployment: Found, body: ErasureRequest, caller: Caller, access: AccessDetails
) -> Erasure:
    """Delete one subject's records, or some by id. Reports, which hold only totals, stay."""
    store, subject, ids = caller.store, None, list(map(str, body.ids or ()))
    if body.subject is not None:
        subject = stored_subject(body.subject)
        if deployments.spec_of(deployment).subject is None:
            raise InputError("This deployment names no `subject` column. Send the records' `ids`.")
        async with admission_of(request).scanning(caller, deployment.id):
            ids = await run_in_threadpool(erasure.ids_of, store, deployment, subject)
    access.records = await run_in_threadpool(erasure.erase, store, deployment.id, ids, subject)
    return Erasure(erased=access.records)
