"""This module defines `paritywatch diagnose`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.errors import InputError
from paritywatch.keywords import DiagnosisKeywords
from paritywatch_cli import options as o
from paritywatch_cli.client import Client
from paritywatch_cli.display.text import progress_bar
from paritywatch_cli.flags import Fields, spec_flags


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
    from paritywatch import diagnosis
    from paritywatch.studies import load_model
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    spec = diagnosis.DiagnosisSpec.model_validate(fields)
    if model if server else spec.model_id or spec.endpoint_id:
        raise InputError(
            "`model_id` and `endpoint_id` name what a service holds, so they go with --server. "
            "Without it, pass the model's file as --model."
        )
    if server:
        report = Client(server).run("diagnosis", file, encoding, sheet, spec=fields)
    else:
        scorer = load_model(model.read_bytes()) if model else None
        inputs = scorer.columns() if scorer else ()
        with read_file(file, encoding, sheet) as data, progress_bar("Checking") as advance:
            prepared = diagnosis.prepare(data.table, spec, model_columns=inputs, limits=data.limits)
            report = diagnosis.diagnose(
                prepared, scorer=scorer, data_sha256=data.sha256, on_progress=advance
            )
    present("diagnosis", report, as_json, html)
