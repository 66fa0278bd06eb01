"""This module defines `paritywatch study`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from paritywatch.errors import InputError
from paritywatch.keywords import Preset, StudyKeywords
from paritywatch_cli import options as o
from paritywatch_cli.client import Client
from paritywatch_cli.flags import Fields, spec_flags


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
    from paritywatch.library import studies
    from paritywatch_cli.files import read_file
    from paritywatch_cli.reports import present

    spec = studies.read_spec(preset, fields)
    if server and save:
        raise InputError("With --server, the service keeps the models: leave out --save.")
    if server:
        report = Client(server).run("study", file, encoding, sheet, preset=preset, spec=fields)
    else:
        with read_file(file, encoding, sheet) as data:
            report = studies.run(data, spec, save=save, progress=sys.stderr.isatty())
    present("study", report, as_json, html)
