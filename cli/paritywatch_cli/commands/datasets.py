"""This module defines `paritywatch datasets`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from paritywatch.reporting.format import MISSING
from paritywatch_cli.options import LOCAL_SERVER, Encoding, Id, Server, Sheet
from paritywatch_cli.remote import connect, watched
from paritywatch_cli.reports import Columns, print_list

if TYPE_CHECKING:
    from paritywatch.client import Dataset

app = typer.Typer(no_args_is_help=True, help="Upload, list, read back and delete datasets.")

_COLUMNS: "Columns[Dataset]" = {
    "id": lambda dataset: dataset.id,
    "name": lambda dataset: dataset.name,
    "status": lambda dataset: dataset.status,
    "rows": lambda dataset: MISSING if dataset.rows is None else f"{dataset.rows:,}",
}


@app.command()
def upload(
    file: Path, encoding: Encoding = "utf-8", sheet: Sheet = None, server: Server = LOCAL_SERVER
) -> None:
    """Send a file, and print its dataset's id."""
    datasets = connect(server).datasets
    print(datasets.upload(file, encoding=encoding, sheet=sheet, progress=watched()).id)


@app.command("list")
def list_all(server: Server = LOCAL_SERVER) -> None:
    """Show the datasets, newest first."""
    print_list(connect(server).datasets.list(), _COLUMNS)


@app.command("table")
def read_back(dataset_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Print the rows as they were read, in CSV."""
    connect(server).datasets.write_csv(dataset_id, sys.stdout.buffer)


@app.command()
def delete(dataset_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Remove a dataset's rows. Reports on it stay."""
    connect(server).datasets.delete(dataset_id)
    print(f"Deleted {dataset_id}.")
