"""`paritywatch mitigate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch_cli import options as o
from paritywatch_cli.client import Client


def mitigate(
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
    attribute: Annotated[
        str | None, Option(metavar="C", help="Of several sensitive columns, the one to mitigate.")
    ] = None,
    target: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The ratios to aim between.")
    ] = None,
    tau: Annotated[float | None, Option(help="Fix the reject region at 1 − τ to τ.")] = None,
    min_sensitivity: Annotated[
        float | None, Option(help="A floor on each group's true positive rate.")
    ] = None,
    spec_file: o.SpecFile = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    policy: Annotated[
        Path | None, Option(metavar="OUT", help="Write the recommended policy, as JSON.")
    ] = None,
    server: o.RunOn = None,
) -> None:
    """Compare decision policies on a model's scores, and say whether any helps."""
    from paritywatch import mitigation
    from paritywatch.fairness.spec import AuditSpec
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    fields = o.merged_spec(
        spec_file,
        label=label,
        score=score,
        threshold=threshold,
        sensitive=sensitive,
        subject=subject,
        positive=positive,
        reference=o.pairs("--reference", reference),
        bins=o.edges(bins),
        criterion=criterion,
        attribute=attribute,
        target=target,
        tau=tau,
        min_sensitivity=min_sensitivity,
    )
    aims = {
        name: fields.pop(name) for name in fields.keys() & mitigation.MitigationOptions.model_fields
    }
    spec, options = AuditSpec.model_validate(fields), mitigation.MitigationOptions(**aims)
    if server:
        answer = Client(server).run("mitigation", file, encoding, sheet, spec=fields, **aims)
        report = mitigation.MitigationReport.model_validate(answer)
    else:
        with read_file(file, encoding, sheet) as data:
            prepared = mitigation.prepare(data.table, spec, options, limits=data.limits)
            report = mitigation.mitigate(prepared, data_sha256=data.sha256).report
    present("mitigation", report, as_json, html)
    if policy:
        [chosen] = (each for each in report.candidates if each.name == report.recommended)
        policy.write_text(chosen.policy.model_dump_json(indent=2), encoding="utf-8")
