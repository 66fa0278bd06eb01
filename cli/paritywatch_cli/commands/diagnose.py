"""This module defines `paritywatch diagnose`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.errors import InputError
from paritywatch.keywords import DiagnosisKeywords
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, spec_flags
from paritywatch_cli.remote import uploaded, watched
from paritywatch_cli.reports import present


@spec_flags(DiagnosisKeywords)
def diagnose(
    file: o.File,
    fields: Fields,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A study's model, for the counterfactual check.")
    ] = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    server: o.RemoteServer = None,
) -> None:
    """Look for where a bias comes from, before or after training."""
    from paritywatch.library import diagnoses, sources

    spec = diagnoses.read_spec(fields)
    if server and model:
        raise InputError(diagnoses.WHERE_MODELS_ARE)
    if server:
        with uploaded(server, file, encoding, sheet) as (client, dataset):
            report = client.diagnose(dataset, progress=watched(), **fields)
    else:
        scorer = diagnoses.open_model(model, spec)
        columns = diagnoses.columns_read(spec, scorer)
        with sources.open_source(file, columns, encoding=encoding, sheet=sheet) as source:
            report = diagnoses.run(source, spec, scorer, progress=watched())
    present("diagnosis", report, as_json, html)
