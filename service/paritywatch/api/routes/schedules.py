"""The routes under `/v1/schedules`, and those of a deployment that create and list schedules."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Request
from pydantic import ValidationError

from paritywatch.api.access import Caller, Principal, by_id
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes import deployments as deployment_routes
from paritywatch.api.routes.audits import Audit
from paritywatch.api.submission import Creation, Submission, job_responses
from paritywatch.errors import InputError
from paritywatch.monitoring.cron import Cron
from paritywatch.monitoring.overview import Schedule
from paritywatch.monitoring.periods import Duration, Period, Zone
from paritywatch.monitoring.spec import DriftKind, Margin, Name, Probe, ScheduleSpec
from paritywatch.monitoring.windows import probe_columns
from paritywatch.schema import Input, Output, describe_errors, example
from paritywatch.store import datasets, deployments, resources, tables
from paritywatch.store.deployments import schedules, ticks
from paritywatch.table import resolve_column

_own, _of_deployment = resource_router("schedules"), resource_router("deployments")


class ScheduleRequest(ScheduleSpec):
    """When to audit a deployment, and which of its rows."""

    model_config = example(cron="0 6 * * *", timezone="Europe/Oslo", window="P7D", delay="P2D")


class ScheduleChange(Input):
    """Changes to a schedule. A field that is left out keeps its value, and null resets it."""

    model_config = example(paused=True)

    cron: Cron | None = None
    """A cron expression of five fields: minute, hour, day of month, month and day of week."""
    timezone: Zone | None = None
    """The time zone of `cron`, and of the days in durations."""
    window: Period | None = None
    """How far back each audit reaches."""
    delay: Duration | None = None
    """How long before its tick a window ends."""
    revise_for: Duration | None = None
    """The time after a tick during which late rows cause a new revision of its audit."""
    model_version: Name | None = None
    """Audit only this version's rows."""
    probe: Probe | None = None
    """An endpoint and a dataset whose answers are audited, in place of `window`."""
    paused: bool | None = None
    """Whether the schedule is paused. Ticks that fall in a pause are not run later, and do not
    count as missed."""
    selection_margin: Margin | None = None
    """How far a selection rate may move from its baseline without a `selection_shift`, as a share
    of the baseline's rate or, if that is over one half, of the rate of rejection."""
    performance_margin: Margin | None = None
    """How far the AUC or the balanced accuracy may fall below its baseline without a
    `performance_drop`."""
    error_margin: Margin | None = None
    """In a regression, the share by which the mean absolute error may exceed its baseline without a
    `performance_drop`."""
    muted: list[DriftKind] | None = None
    """The kinds of alert against the baseline that this schedule does not raise."""

    def applied_to(self, spec: ScheduleSpec) -> ScheduleSpec:
        """Return the spec with these changes, or raise `InputError` if that is not valid."""
        fields = spec.model_dump() | self.model_dump(exclude_unset=True)
        try:
            return ScheduleSpec(**{name: new for name, new in fields.items() if new is not None})
        except ValidationError as error:
            raise InputError(describe_errors(error.errors())) from None


class Tick(Output):
    """One run of a schedule, or a range of consecutive runs that were missed."""

    id: str
    """The id, which starts with `tick_`."""
    status: Literal["fired", "missed"]
    """Whether it ran. Ticks are missed when more are overdue than a schedule catches up on."""
    trigger: Literal["cron", "manual"]
    """What started it. `manual` is a run that was requested through the API."""
    due_at: datetime
    """The time at which it was due or, for a range, at which the first was due."""
    audit_id: str | None
    """The audit that it started. It is null if missed."""
    missed: int
    """The number of ticks in the missed range. It is 0 for a tick that fired."""
    missed_until: datetime | None
    """The time at which the last missed tick was due."""
    created_at: datetime
    """The time at which it fired, or was recorded as missed."""

    @classmethod
    def of(cls, row: tables.Tick) -> Self:
        """Return the reply that shows a stored tick."""
        return resources.show(cls, row, status="missed" if row.missed else "fired")


Found = Annotated[tables.Schedule, by_id(tables.Schedule)]


def _check_probe(caller: Principal, deployment: tables.Deployment, probe: Probe | None) -> None:
    if probe is None:
        return
    endpoint = caller.find(tables.Endpoint, probe.endpoint_id)
    header = datasets.header(datasets.find_ready(caller.store, caller.project_id, probe.dataset_id))
    audited = probe_columns(deployments.spec_of(deployment), probe.threshold)
    for column in (*endpoint.spec["columns"], *audited):
        resolve_column(column, header)


@_of_deployment.post("/{id}/schedules", status_code=201)
async def create_schedule(
    deployment: deployment_routes.Found, body: ScheduleRequest, caller: Caller, creation: Creation
) -> Schedule:
    """Audit a trailing window, or probe the model's endpoint, at each tick of a cron expression."""

    def save(schedule: tables.Schedule) -> None:
        _check_probe(caller, deployment, body.probe)
        schedules.add(caller.store, schedule, deployment.id, body)

    return schedules.show(await creation.create(tables.Schedule, save))


@_of_deployment.get("/{id}/schedules")
def list_deployment_schedules(
    deployment: deployment_routes.Found, listing: Listing
) -> Page[Schedule]:
    """List a deployment's schedules, newest first."""
    return list_schedules(listing, deployment.id)


@_own.get("")
def list_schedules(listing: Listing, deployment_id: IdFilter = None) -> Page[Schedule]:
    """List the project's schedules, newest first."""
    return listing.page(tables.Schedule, schedules.show, deployment_id=deployment_id)


@_own.get("/{id}")
def get_schedule(schedule: Found) -> Schedule:
    """Get a schedule, with its next run and the smallest disparity that it can detect."""
    return schedules.show(schedule)


@_own.patch("/{id}")
def update_schedule(schedule: Found, body: ScheduleChange, caller: Caller) -> Schedule:
    """Edit, pause or resume a schedule. Its alerts stay open until an audit resolves them."""
    deployment = caller.find(tables.Deployment, schedule.deployment_id)
    _check_probe(caller, deployment, body.probe)
    with caller.store.db.begin() as session:
        current = resources.lock_existing(session, tables.Schedule, schedule.id)
        spec = body.applied_to(schedules.spec_of(current))
        schedules.set_spec(session, current, deployment, spec)
    return schedules.show(current)


@_own.delete("/{id}", status_code=204)
def delete_schedule(schedule: Found, caller: Caller) -> None:
    """Remove it. Its open alerts resolve, and its audits stay."""
    with caller.store.db.begin() as session:
        schedules.remove(session, schedule.id)


async def _refuse_body(request: Request) -> None:
    if b"".join((await request.body()).split()) not in (b"", b"{}", b"null"):
        raise InputError(
            "A run takes no body, since it audits the schedule's own window as of now. For another "
            "window, POST /v1/audits with `deployment_id` and `window`."
        )


@_own.post("/{id}/run", dependencies=[Depends(_refuse_body)], **job_responses(Audit))
async def run_schedule(schedule: Found, caller: Caller, submission: Submission) -> Audit:
    """Audit as if it ticked now, even while paused. The audit can open and resolve alerts."""

    def start(job: tables.Job) -> None:
        ticks.run_now(caller.store, schedule.id, job)

    return await submission.run("audit", Audit, start)


@_own.get("/{id}/ticks")
def list_ticks(schedule: Found, listing: Listing) -> Page[Tick]:
    """List the runs that a schedule made or missed, newest first."""
    return listing.page(tables.Tick, Tick.of, schedule_id=schedule.id)


router = APIRouter()
router.include_router(_of_deployment)
router.include_router(_own)
