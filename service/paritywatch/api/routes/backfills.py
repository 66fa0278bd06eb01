"""The routes under `/v1/backfills`, and the one of a schedule that starts a backfill."""

from datetime import datetime

from fastapi import APIRouter

from paritywatch.api.access import Caller
from paritywatch.api.envelope import Envelope
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.jobs import add_job_routes
from paritywatch.api.routes.schedules import Found
from paritywatch.api.submission import Submission, job_responses
from paritywatch.monitoring.backfill import BackfillReport
from paritywatch.monitoring.periods import Moment
from paritywatch.schema import Input, example
from paritywatch.store.deployments import backfills
from paritywatch.store.jobs.messages import BackfillJobRequest, ReportResult
from paritywatch.store.tables import Job

_own, _of_schedule = resource_router("backfills"), resource_router("schedules")


class BackfillRequest(Input):
    """The past ticks to audit. A time without an offset is in the schedule's time zone."""

    model_config = example(start="2026-01-01T00:00:00Z")

    start: Moment
    """The earliest time of a tick."""
    end: Moment | None = None
    """Ticks from this time on are left out. By default, now."""


class Backfill(Envelope):
    """The audits of a schedule's past ticks, and the alerts that they would have raised."""

    schedule_id: str
    """The schedule whose ticks are audited."""
    deployment_id: str
    """The deployment whose history they enter."""
    start: datetime
    """The earliest time of a tick."""
    end: datetime
    """The time from which ticks are left out."""
    report: BackfillReport | None
    """The report, which is null until the backfill has succeeded."""

    request_type = BackfillJobRequest
    result_type = ReportResult[BackfillReport]


@_of_schedule.post("/{id}/backfill", **job_responses(Backfill))
async def create_backfill(
    schedule: Found, body: BackfillRequest, caller: Caller, submission: Submission
) -> Backfill:
    """Audit each past tick into the history, and report the alerts that would have fired.

    It opens no alert, and sends no event but that of its own end.
    """

    def start(job: Job) -> None:
        backfills.submit(caller.store, job, schedule, body.start, body.end)

    return await submission.run("backfill", Backfill, start)


add_job_routes(_own, "backfill", Backfill, "Remove it, with its report. Its audits stay.")

router = APIRouter()
router.include_router(_of_schedule)
router.include_router(_own)
