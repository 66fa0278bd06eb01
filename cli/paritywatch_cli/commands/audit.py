"""This module defines `paritywatch audit`."""

from typing import Annotated, Literal

from typer import Exit, Option

from paritywatch.keywords import AuditKeywords
from paritywatch_cli import options as o
from paritywatch_cli.client import Client
from paritywatch_cli.flags import Fields, spec_flags

_PASSING = {"unfair": {"fair", "inconclusive", "undefined"}, "inconclusive": {"fair"}}


@spec_flags(AuditKeywords)
def audit(
    file: o.File,
    fields: Fields,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    fail_on: Annotated[
        Literal["unfair", "inconclusive"] | None,
        Option(help="Exit with 1 on `unfair`; with `inconclusive`, on any verdict but `fair`."),
    ] = None,
    server: o.RemoteServer = None,
) -> None:
    """Audit a model's predictions for fairness."""
    from paritywatch import fairness
    from paritywatch.fairness.spec import AuditSpec
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    spec = AuditSpec.model_validate(fields)
    if server:
        report = Client(server).run("audit", file, encoding, sheet, spec=fields)
    else:
        with read_file(file, encoding, sheet) as data:
            report = fairness.audit(data.table, spec, data_sha256=data.sha256, limits=data.limits)
    report = present("audit", report, as_json, html)
    if fail_on and report.verdict not in _PASSING[fail_on]:
        raise Exit(1)
