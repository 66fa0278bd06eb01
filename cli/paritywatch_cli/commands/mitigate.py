"""This module defines `paritywatch mitigate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.keywords import MitigationKeywords
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, spec_flags
from paritywatch_cli.remote import uploaded, watched
from paritywatch_cli.reports import check_form, present


@spec_flags(MitigationKeywords)
def mitigate(
    file: o.File,
    fields: Fields,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    form: o.Form = "full",
    policy: Annotated[
        Path | None, Option(metavar="OUT", help="Write the recommended policy, as JSON.")
    ] = None,
    server: o.RemoteServer = None,
) -> None:
    """Compare decision policies on a model's scores, and say whether any helps."""
    from paritywatch.library import mitigations, sources

    check_form(form, html)
    spec, options = mitigations.read_spec(fields)
    if server:
        with uploaded(server, file, encoding, sheet) as (client, dataset):
            report = client.mitigate(dataset, progress=watched(), **fields)
    else:
        with sources.open_source(file, spec.columns, encoding=encoding, sheet=sheet) as source:
            report = mitigations.run(source, spec, options)
    present("mitigation", report, as_json, html, form)
    if policy:
        [chosen] = (each for each in report.candidates if each.name == report.recommended)
        policy.write_text(chosen.policy.model_dump_json(indent=2), encoding="utf-8")
