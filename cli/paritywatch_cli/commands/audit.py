"""This module defines `paritywatch audit`."""

from typing import Annotated, Literal

from typer import Context, Exit, Option

from paritywatch_cli import options as o
from paritywatch_cli.client import Client

_PASSING = {"unfair": {"fair", "inconclusive", "undefined"}, "inconclusive": {"fair"}}


def audit(
    context: Context,
    file: o.File,
    label: o.Label = None,
    prediction: o.Prediction = None,
    score: o.Score = None,
    threshold: o.Threshold = None,
    sensitive: o.Sensitive = None,
    subject: o.Subject = None,
    positive: o.Positive = None,
    reference: o.Reference = None,
    criteria: Annotated[
        o.Words, Option(metavar="NAME...", help="The criteria that decide the verdict.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The ratios that are fair.")
    ] = None,
    confidence: Annotated[float | None, Option(help="The intervals' confidence level.")] = None,
    weight: Annotated[str | None, o.column("The column of weights.")] = None,
    classes: Annotated[
        o.Words, Option(metavar="V...", help="The classes, each audited against the rest.")
    ] = None,
    bins: o.Bins = None,
    intersections: Annotated[
        bool | None, Option("--intersections", help="Also compare combinations of groups.")
    ] = None,
    missing_values: o.MissingValues = None,
    baseline_score: Annotated[str | None, o.column("A baseline model's scores.")] = None,
    baseline_threshold: Annotated[
        float | None, Option(metavar="T", help="The baseline model's threshold.")
    ] = None,
    spec_file: o.SpecFile = None,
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

    fields = o.spec_fields(context, spec_file, AuditSpec)
    spec = AuditSpec.model_validate(fields)
    if server:
        report = Client(server).run("audit", file, encoding, sheet, spec=fields)
    else:
        with read_file(file, encoding, sheet) as data:
            report = fairness.audit(data.table, spec, data_sha256=data.sha256, limits=data.limits)
    report = present("audit", report, as_json, html)
    if fail_on and report.verdict not in _PASSING[fail_on]:
        raise Exit(1)
