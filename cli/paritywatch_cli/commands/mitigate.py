"""This module defines `paritywatch mitigate`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from paritywatch_cli import options as o
from paritywatch_cli.client import Client


def mitigate(
    context: Context,
    file: o.File,
    label: o.Label = None,
    score: o.Score = None,
    threshold: o.Threshold = None,
    sensitive: o.Sensitive = None,
    subject: o.Subject = None,
    positive: o.Positive = None,
    reference: o.Reference = None,
    bins: o.Bins = None,
    criterion: o.Criterion = None,
    attribute: Annotated[str | None, o.column("The sensitive column to mitigate.")] = None,
    target: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The target range of ratios.")
    ] = None,
    tau: Annotated[float | None, Option(help="Fix the reject region at 1 − τ to τ.")] = None,
    min_sensitivity: Annotated[
        float | None, Option(help="The lowest true positive rate allowed in any group.")
    ] = None,
    spec_file: o.SpecFile = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    policy: Annotated[
        Path | None, Option(metavar="OUT", help="Write the recommended policy, as JSON.")
    ] = None,
    server: o.RemoteServer = None,
) -> None:
    """Compare decision policies on a model's scores, and say whether any helps."""
    from paritywatch import mitigation
    from paritywatch.fairness.spec import AuditSpec
    from paritywatch.mitigation import MitigationOptions
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    fields = o.spec_fields(context, spec_file, AuditSpec, MitigationOptions)
    given = {name: fields.pop(name) for name in fields.keys() & MitigationOptions.model_fields}
    spec, options = AuditSpec.model_validate(fields), MitigationOptions(**given)
    if server:
        report = Client(server).run("mitigation", file, encoding, sheet, spec=fields, **given)
    else:
        with read_file(file, encoding, sheet) as data:
            prepared = mitigation.prepare(data.table, spec, options, limits=data.limits)
            report = mitigation.mitigate(prepared, data_sha256=data.sha256).report
    report = present("mitigation", report, as_json, html)
    if policy:
        [chosen] = (each for each in report.candidates if each.name == report.recommended)
        policy.write_text(chosen.policy.model_dump_json(indent=2), encoding="utf-8")
