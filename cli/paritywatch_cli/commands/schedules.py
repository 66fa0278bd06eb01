"""This module defines `paritywatch schedules`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from paritywatch.keywords import ScheduleChangeKeywords, ScheduleKeywords
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, VariadicCommand, spec_flags
from paritywatch_cli.remote import connect, watched
from paritywatch_cli.reports import Columns, moment, present, present_audit, print_list, print_one

if TYPE_CHECKING:
    from paritywatch.monitoring.overview import Schedule

app = Typer(no_args_is_help=True, help="Audit deployments at set times.")

_COLUMNS: "Columns[Schedule]" = {
    "id": lambda schedule: schedule.id,
    "deployment": lambda schedule: schedule.deployment_id,
    "cron": lambda schedule: f"{schedule.cron} ({schedule.timezone})",
    "window": lambda schedule: schedule.window or "probe",
    "delay": lambda schedule: schedule.delay,
    "next run": lambda schedule: "paused" if schedule.paused else moment(schedule.next_run_at),
}


@app.command(cls=VariadicCommand)
@spec_flags(ScheduleKeywords)
def create(
    deployment_id: Annotated[str, Argument(metavar="DEPLOYMENT", help="The deployment's id.")],
    fields: Fields,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Audit a trailing window at each tick of a cron expression, and print the schedule's id."""
    print(connect(server).schedules.create(deployment_id, **fields).id)


@app.command("list")
def list_all(
    deployment: o.OfDeployment = None, as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER
) -> None:
    """Show the schedules, newest first."""
    print_list(connect(server).schedules.list(deployment), _COLUMNS, as_json)


@app.command("show")
def show_one(
    schedule_id: o.Id, as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER
) -> None:
    """Show a schedule. With --json, that includes the smallest disparity that it can detect."""
    print_one(connect(server).schedules.get(schedule_id), _COLUMNS, as_json)


@app.command(cls=VariadicCommand)
@spec_flags(ScheduleChangeKeywords)
def update(schedule_id: o.Id, fields: Fields, server: o.Server = o.LOCAL_SERVER) -> None:
    """Change a schedule. To reset a field, give it as null in --spec."""
    print_one(connect(server).schedules.update(schedule_id, **fields), _COLUMNS)


@app.command()
def pause(schedule_id: o.Id, server: o.Server = o.LOCAL_SERVER) -> None:
    """Stop a schedule's ticks. Its alerts stay open."""
    print_one(connect(server).schedules.update(schedule_id, paused=True), _COLUMNS)


@app.command()
def resume(schedule_id: o.Id, server: o.Server = o.LOCAL_SERVER) -> None:
    """Start a paused schedule again. Ticks that fell in the pause are not made up for."""
    print_one(connect(server).schedules.update(schedule_id, paused=False), _COLUMNS)


@app.command()
def run(
    schedule_id: o.Id,
    as_json: o.AsJson = False,
    html: o.Html = None,
    fail_on: o.FailOn = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Audit as if the schedule ticked now. The audit can open and resolve alerts."""
    report = connect(server).schedules.run(schedule_id, progress=watched())
    present_audit(report, as_json, html, fail_on)


@app.command()
def backfill(
    schedule_id: o.Id,
    start: Annotated[str, Option(metavar="TIME", help="The earliest tick, like 2030-01-31.")],
    end: Annotated[str | None, Option(metavar="TIME", help="Leave out ticks from then on.")] = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Audit past ticks into the history, and show the alerts that would have fired."""
    report = connect(server).schedules.backfill(schedule_id, start, end, progress=watched())
    present("backfill", report, as_json, html)


@app.command()
def delete(schedule_id: o.Id, server: o.Server = o.LOCAL_SERVER) -> None:
    """Remove a schedule. Its open alerts resolve, and its audits stay."""
    connect(server).schedules.delete(schedule_id)
    print(f"Deleted {schedule_id}.")
