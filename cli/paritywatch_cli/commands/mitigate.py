"""This module defines `paritywatch mitigate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.keywords import MitigationKeywords
from paritywatch_cli import options as o
from paritywatch_cli.client import Client
from paritywatch_cli.flags import Fields, spec_flags


@spec_flags(MitigationKeywords)
def mitigate(
    file: o.File,
    fields: Fields,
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
