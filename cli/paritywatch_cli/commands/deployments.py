"""This module defines `paritywatch deployments`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from paritywatch.keywords import DeploymentChangeKeywords, DeploymentKeywords
from paritywatch.reporting.format import integer
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, VariadicCommand, spec_flags
from paritywatch_cli.remote import connect, watched
from paritywatch_cli.reports import (
    Columns,
    check_form,
    moment,
    present_audit,
    print_list,
    print_one,
)

if TYPE_CHECKING:
    from paritywatch.monitoring.overview import AuditedWindow, Batch, Deployment, Receipt

app = Typer(no_args_is_help=True, help="Register models in use, and send their rows.")

_Batch = Annotated[Path, Argument(metavar="FILE", help="A table, or a dataset's id.")]
_Version = Annotated[str | None, Option(metavar="NAME", help="Only this version of the model.")]
_COLUMNS: "Columns[Deployment]" = {
    "id": lambda deployment: deployment.id,
    "name": lambda deployment: deployment.name,
    "sensitive": lambda deployment: ", ".join(deployment.spec.sensitive),
    "time zone": lambda deployment: deployment.timezone,
    "retention": lambda deployment: deployment.retention or "for ever",
}
_BATCH_COLUMNS: "Columns[Batch]" = {
    "id": lambda batch: batch.id,
    "stored": lambda batch: moment(batch.created_at),
    "kind": lambda batch: batch.kind,
    "version": lambda batch: batch.model_version,
    "received": lambda batch: f"{batch.received:,}",
    "changed": lambda batch: f"{batch.changed:,}",
}
_WINDOW_COLUMNS: "Columns[AuditedWindow]" = {
    "audit": lambda audited: audited.audit_id,
    "start": lambda audited: moment(audited.window.start),
    "end": lambda audited: moment(audited.window.end),
    "version": lambda audited: audited.model_version,
    "rows": lambda audited: integer(audited.rows),
    "verdict": lambda audited: audited.verdict,
}


@app.command(cls=VariadicCommand)
@spec_flags(DeploymentKeywords)
def create(
    name: Annotated[str, Argument(metavar="NAME", help="A name for your own use.")],
    fields: Fields,
    timezone: Annotated[
        str, Option(metavar="ZONE", help="The time zone of timestamps that have no offset.")
    ] = "UTC",
    retention: Annotated[
        str | None, Option(metavar="DURATION", help="How long a row is kept, like P90D.")
    ] = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Register a model, and print its deployment's id."""
    from paritywatch.monitoring.spec import DeploymentSpec
    from paritywatch.schema import refuse_unknown

    refuse_unknown(fields, DeploymentSpec.model_fields)
    deployments = connect(server).deployments
    print(deployments.create(name, timezone=timezone, retention=retention, **fields).id)


@app.command("list")
def list_all(as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER) -> None:
    """Show the deployments, newest first."""
    print_list(connect(server).deployments.list(), _COLUMNS, as_json)


@app.command("show")
def show_one(
    deployment_id: o.Id, as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER
) -> None:
    """Show a deployment. With --json, that includes its spec."""
    print_one(connect(server).deployments.get(deployment_id), _COLUMNS, as_json)


@app.command(cls=VariadicCommand)
@spec_flags(DeploymentChangeKeywords)
def update(deployment_id: o.Id, fields: Fields, server: o.Server = o.LOCAL_SERVER) -> None:
    """Change a deployment. To reset a field, give it as null in --spec."""
    print_one(connect(server).deployments.update(deployment_id, **fields), _COLUMNS)


@app.command()
def delete(deployment_id: o.Id, server: o.Server = o.LOCAL_SERVER) -> None:
    """Remove a deployment with its rows, schedules and alerts. Its reports stay."""
    connect(server).deployments.delete(deployment_id)
    print(f"Deleted {deployment_id}.")


@app.command()
def predictions(
    deployment_id: o.Id,
    file: _Batch,
    model_version: Annotated[
        str | None, Option(metavar="NAME", help="The version of every row that names none.")
    ] = None,
    shadow: Annotated[
        bool, Option("--shadow", help="These are a challenger's, which nobody acted on.")
    ] = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Store a file of predictions, whole or not at all. It is safe to send again."""
    client = connect(server)
    deployment = client.deployments.get(deployment_id)
    with client.datasets.temporary(file, encoding=encoding, sheet=sheet) as rows:
        receipt = client.deployments.add_predictions(
            deployment, rows, model_version=model_version, shadow=shadow
        )
    _print_receipt(receipt, as_json)


@app.command()
def outcomes(
    deployment_id: o.Id,
    file: _Batch,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Store or correct true outcomes, from a file with the id and label columns."""
    client = connect(server)
    deployment = client.deployments.get(deployment_id)
    with client.datasets.temporary(file, encoding=encoding, sheet=sheet) as rows:
        receipt = client.deployments.add_outcomes(deployment, rows)
    _print_receipt(receipt, as_json)


def _print_receipt(receipt: "Receipt", as_json: bool) -> None:
    if as_json:
        print(receipt.model_dump_json(indent=2))
        return
    from paritywatch_cli.display.text import plain, show

    counts = receipt.model_dump(exclude={"batch_id", "received", "findings"})
    parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
    warnings = (plain(finding.message, "yellow") for finding in receipt.findings)
    show(plain(f"Received {receipt.received:,}: {', '.join(parts) or 'nothing new'}."), *warnings)


@app.command()
def batches(
    deployment_id: o.Id, as_json: o.AsJson = False, server: o.Server = o.LOCAL_SERVER
) -> None:
    """Show the batches that changed a deployment, newest first."""
    print_list(connect(server).deployments.batches(deployment_id), _BATCH_COLUMNS, as_json)


@app.command()
def undo(
    batch_id: Annotated[str, Argument(metavar="BATCH", help="An id that `batches` shows.")],
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Undo a batch, with the groups, references, audits and alerts that followed from it."""
    connect(server).deployments.undo(batch_id)
    print(f"Undid {batch_id}.")


@app.command(cls=VariadicCommand)
def erase(
    deployment_id: o.Id,
    subject: Annotated[
        str | None, Option(metavar="NAME", help="Erase all of this subject's records.")
    ] = None,
    ids: Annotated[list[str] | None, Option(metavar="ID...", help="Erase these records.")] = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Delete one subject's records, or some by id. Reports, which hold only totals, stay."""
    from paritywatch.reporting.format import counted

    erased = connect(server).deployments.erase(deployment_id, subject=subject, ids=ids or None)
    print(f"Erased {counted(erased, 'record')}.")


@app.command()
def audit(
    deployment_id: o.Id,
    start: Annotated[str, Option(metavar="TIME", help="The window's start, like 2030-01-31.")],
    end: Annotated[str, Option(metavar="TIME", help="Its end, which is not in the window.")],
    model_version: _Version = None,
    baseline_version: Annotated[
        str | None, Option(metavar="NAME", help="Compare with this version, on the same ids.")
    ] = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    form: o.Form = "full",
    fail_on: o.FailOn = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Audit one window of a deployment's predictions. It raises no alert."""
    check_form(form, html)
    report = connect(server).deployments.audit(
        deployment_id,
        start,
        end,
        model_version=model_version,
        baseline_version=baseline_version,
        progress=watched(),
    )
    present_audit(report, as_json, html, fail_on, form)


@app.command()
def history(
    deployment_id: o.Id,
    model_version: _Version = None,
    as_json: o.AsJson = False,
    html: Annotated[
        Path | None, Option(metavar="OUT", help="Also write the page that plots the history.")
    ] = None,
    server: o.Server = o.LOCAL_SERVER,
) -> None:
    """Show the verdicts of the latest audited windows, oldest first."""
    deployments = connect(server).deployments
    found = deployments.history(deployment_id, model_version=model_version)
    if html:
        page = deployments.to_html(deployment_id, model_version=model_version)
        html.write_text(page, encoding="utf-8")
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        print_list(found.windows, _WINDOW_COLUMNS)
