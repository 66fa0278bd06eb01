"""The routes about a project as a whole: its keys, its access log and its retention periods."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from sqlalchemy import ColumnElement

from paritywatch.api.access import Caller
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.resource import Resource
from paritywatch.monitoring.periods import Moment, Period, in_utc
from paritywatch.schema import Input, Output, example
from paritywatch.store import keys, resources, tables
from paritywatch.store.keys import KeyStatus
from paritywatch.store.tables import Access, Action, Scope

router = resource_router("project", prefix="/v1")


class Key(Resource):
    """An API key of the project, without its secret."""

    hint: str
    """The key's first characters."""
    scope: Scope
    """A `read` key may only use `GET`."""
    status: KeyStatus
    """Only an `active` key is accepted."""
    expires_at: datetime | None
    """The time from which it is refused. It is null if the key never expires."""
    last_used_at: datetime | None
    """The time at which it was last accepted, to within a minute. It is null if never."""


class AccessEntry(Resource):
    """One request that was made with a key of the project, or one deletion by the service."""

    key_id: str | None
    """The key. It is null for the service's own deletions, and while it runs without keys."""
    action: Action
    """What was attempted. An `export` hands out rows, a result for each row, or a model's file."""
    operation: str
    """The route's `operationId`, or `retention` for a job whose retention period had ended."""
    resource_id: str | None
    """What was read, changed or created. It is null for a list."""
    source_id: str | None
    """The dataset or deployment that the body named, or the resource under which one was made."""
    records: int | None
    """The number of records that an erasure removed. Whose they were is not kept."""
    status: int | None
    """The reply's HTTP status. It is null while the request runs, or if the service stopped."""
    request_id: str | None
    """The reply's `X-Request-Id`."""


class ProjectChange(Input):
    """Changes to the project. A field that is left out keeps its value, and null keeps for ever."""

    model_config = example(dataset_retention="P90D", job_retention="P2Y")

    dataset_retention: Period | None = None
    """How long after it was read a dataset is kept. Those that are older already are deleted."""
    job_retention: Period | None = None
    """How long after it ended any other job is kept. It also deletes those that are older already,
    but not a study or mitigation whose models or policies still exist."""


class Project(Output):
    """The project that the key opens."""

    name: str
    """The name that was given with its first key."""
    dataset_retention: str | None
    """How long a dataset without a `retention` of its own is kept. Null is for ever."""
    job_retention: str | None
    """How long any other job without a `retention` of its own is kept. Null is for ever."""


@router.get("/project")
def get_project(caller: Caller) -> Project:
    """Get the project's name and retention periods."""
    with caller.store.db() as session:
        return resources.show(Project, session.get_one(tables.Project, caller.project_id))


@router.patch("/project")
def update_project(body: ProjectChange, caller: Caller) -> Project:
    """Change how long the project's datasets and finished jobs are kept."""
    with caller.store.db.begin() as session:
        project = session.get_one(tables.Project, caller.project_id)
        project.update(**body.model_dump(exclude_unset=True))
    return resources.show(Project, project)


@router.get("/keys")
def list_keys(listing: Listing) -> Page[Key]:
    """List the project's keys, newest first. Only the operator can create or revoke one."""
    return listing.page(tables.ApiKey, lambda key: Key.of(key, status=keys.status_of(key)))


@router.get("/access-log")
def list_access_log(
    listing: Listing,
    key_id: IdFilter = None,
    resource_id: IdFilter = None,
    action: Annotated[Action | None, Query(description="List only this action.")] = None,
    since: Annotated[Moment | None, Query(description="The earliest time, in UTC.")] = None,
    until: Annotated[Moment | None, Query(description="The latest time, in UTC.")] = None,
) -> Page[AccessEntry]:
    """List who did what, newest first. The filter `resource_id` also matches `source_id`."""
    conditions: list[ColumnElement[bool]] = []
    if resource_id:
        conditions.append((Access.resource_id == resource_id) | (Access.source_id == resource_id))
    if since:
        conditions.append(Access.created_at >= in_utc(since, "UTC"))
    if until:
        conditions.append(Access.created_at <= in_utc(until, "UTC"))
    return listing.page(Access, AccessEntry.of, *conditions, key_id=key_id, action=action)
