"""This module defines `paritywatch study`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.keywords import Preset, StudyKeywords
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, spec_flags
from paritywatch_cli.remote import uploaded, watched
from paritywatch_cli.reports import present


@spec_flags(StudyKeywords)
def study(
    file: o.File,
    fields: Fields,
    preset: Annotated[Preset | None, Option(help="The paper's settings.")] = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    save: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write the held-out predictions and each arm's model."),
    ] = None,
    server: o.RemoteServer = None,
) -> None:
    """Train a baseline and its mitigations, and say which to use."""
    from paritywatch.library import sources, studies

    spec = studies.read_spec(preset, fields)
    if server:
        with uploaded(server, file, encoding, sheet) as (client, dataset):
            report = client.study(dataset, preset=preset, save=save, progress=watched(), **fields)
    else:
        columns = studies.columns_read(spec)
        with sources.open_source(file, columns, encoding=encoding, sheet=sheet) as source:
            report = studies.run(source, spec, save=save, progress=watched())
    present("study", report, as_json, html)
