"""`paritywatch audit`"""

from typing import Annotated, Literal

from typer import Exit, Option

from paritywatch_cli import options as o
from paritywatch_cli.client import Client

_PASSING = {"unfair": {"fair", "inconclusive", "undefined"}, "inconclusive": {"fair"}}


def audit(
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
        list[str] | None, Option(metavar="NAME...", help="Those that decide the verdict.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The ratios that are fair.")
    ] = None,
    confidence: Annotated[float | None, Option(help="The level of every interval.")] = None,
    weight: Annotated[str | None, Option(metavar="C", help="The column of weights.")] = None,
    classes: Annotated[
        list[str] | None, Option(metavar="V...", help="Audit each against the rest.")
    ] = None,
    bins: o.Bins = None,
    intersections: Annotated[
        bool | None, Option("--intersections", help="Also compare combinations of groups.")
    ] = None,
    missing_values: o.MissingValues = None,
    baseline_score: Annotated[
        str | None, Option(metavar="C", help="Another model's scores, to compare with.")
    ] = None,
    baseline_threshold: Annotated[
        float | None, Option(metavar="T", help="That model's threshold.")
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
    server: o.RunOn = None,
) -> None:
    """Audit a model's predictions for fairness."""
    from paritywatch import fairness
    from paritywatch.fairness.report import Report
    from paritywatch.fairness.spec import AuditSpec
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    fields = o.merged_spec(
        spec_file,
        label=label,
        prediction=prediction,
        score=score,
        threshold=threshold,
        sensitive=sensitive,
        subject=subject,
        positive=positive,
        reference=o.pairs("--reference", reference),
        criteria=criteria,
        band=band,
        confidence=confidence,
        weight=weight,
        classes=classes,
        bins=o.edges(bins),
        intersections=intersections,
        missing_values=missing_values,
        baseline_score=baseline_score,
        baseline_threshold=baseline_threshold,
    )
    spec = AuditSpec.model_validate(fields)
    if server:
        answer = Client(server).run("audit", file, encoding, sheet, spec=fields)
        report = Report.model_validate(answer)
    else:
        with read_file(file, encoding, sheet) as data:
            report = fairness.audit(data.table, spec, data_sha256=data.sha256, limits=data.limits)
    present("audit", report, as_json, html)
    if fail_on and report.verdict not in _PASSING[fail_on]:
        raise Exit(1)
