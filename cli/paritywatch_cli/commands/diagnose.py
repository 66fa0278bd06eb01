"""This module defines `paritywatch diagnose`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from paritywatch.errors import InputError
from paritywatch_cli import options as o
from paritywatch_cli.client import Client
from paritywatch_cli.display.text import progress_bar


def diagnose(
    context: Context,
    file: o.File,
    label: o.Label = None,
    sensitive: o.Sensitive = None,
    features: o.Features = None,
    subject: o.Subject = None,
    positive: o.Positive = None,
    prediction: o.Prediction = None,
    score: o.Score = None,
    threshold: o.Threshold = None,
    timestamp: Annotated[str | None, o.column("The column of times.")] = None,
    split: Annotated[str | None, o.column("The column of train/test splits.")] = None,
    source: Annotated[str | None, o.column("The column of sites or raters.")] = None,
    connections: Annotated[str | None, o.column("The column of connection counts.")] = None,
    population: Annotated[
        o.Words, Option(metavar="GROUP=SHARE...", help="The target population.")
    ] = None,
    length: Annotated[int | None, Option(help="The step at which sequences are truncated.")] = None,
    reference: o.Reference = None,
    bins: o.Bins = None,
    missing_values: o.MissingValues = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A study's model, for the counterfactual check.")
    ] = None,
    spec_file: o.SpecFile = None,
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

    fields = o.spec_fields(context, spec_file, diagnosis.DiagnosisSpec)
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
