"""This module defines `paritywatch alerts`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from paritywatch.keywords import AlertKind
from paritywatch_cli import options as o
from paritywatch_cli.remote import connect
from paritywatch_cli.reports import Columns, moment, print_list, print_one

if TYPE_CHECKING:
    from paritywatch.monitoring.overview import Alert

app = Typer(no_args_is_help=True, help="See what the schedules have found wrong.")

_COLUMNS: "Columns[Alert]" = {
    "id": lambda alert: alert.id,
    "status": lambda alert: alert.status,
    "kind": lambda alert: alert.kind,
    "opened": lambda alert: moment(alert.opened_at),
    "message": lambda alert: alert.message,
}


@app.command("list")
def list_all(
    deployment: o.OfDeployment = None,
    schedule: Annotated[str | None, Option(metavar="ID", help="Only this schedule's.")] = None,
    kind: Annotated[AlertKind | None, Option(help="Only alerts of this kind.")] = None,
    status: Annotated[
        Literal["open", "resolved"] | None, Option(help="Only alerts with this status.")
    ] = None,
    as_json: o.AsJson = False,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Show the alerts, newest first."""
    alerts = connect(server).alerts.list(deployment, schedule=schedule, kind=kind, status=status)
    print_list(alerts, _COLUMNS, as_json)


@app.command("show")
def show_one(alert_id: o.Id, as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER) -> None:
    """Show an alert. With --json, that includes the figures that support it."""
    print_one(connect(server).alerts.get(alert_id), _COLUMNS, as_json)


@app.command()
def delete(alert_id: o.Id, server: o.Server = o.LOCAL_SERVER) -> None:
    """Remove an alert that no window will resolve. A later audit can raise it again."""
    connect(server).alerts.delete(alert_id)
    print(f"Deleted {alert_id}.")
