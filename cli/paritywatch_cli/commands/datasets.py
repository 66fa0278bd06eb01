"""This module defines `paritywatch datasets`."""

import sys
from pathlib import Path

import typer

from paritywatch.errors import InputError
from paritywatch.reporting.format import MISSING
from paritywatch_cli.client import Client, job_path
from paritywatch_cli.display.text import show, table
from paritywatch_cli.options import LOCAL_SERVER, Encoding, Id, Server, Sheet

app = typer.Typer(no_args_is_help=True, help="Upload, list, read back and delete datasets.")


def _path(dataset_id: str) -> str:
    if not dataset_id.startswith("dataset_"):
        raise InputError(f"{dataset_id!r} is not a dataset. `paritywatch datasets list` has them.")
    return job_path(dataset_id)


@app.command()
def upload(
    file: Path, encoding: Encoding = "utf-8", sheet: Sheet = None, server: Server = LOCAL_SERVER
) -> None:
    """Send a file, and print its dataset's id."""
    print(Client(server).upload(file, encoding, sheet)["id"])


@app.command("list")
def list_all(server: Server = LOCAL_SERVER) -> None:
    """Show the datasets, newest first."""
    rows = [
        (dataset["id"], dataset["name"] or "", dataset["status"], _rows(dataset["rows"]))
        for dataset in Client(server).list_all("datasets")
    ]
    show(table(["id", "name", "status", "rows"], rows))


def _rows(count: int | None) -> str:
    return MISSING if count is None else f"{count:,}"


@app.command("table")
def read_back(dataset_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Print the rows as they were read, in CSV."""
    with Client(server).stream("GET", f"{_path(dataset_id)}/table") as reply:
        sys.stdout.buffer.writelines(reply.iter_bytes())


@app.command()
def delete(dataset_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Remove a dataset's rows. Reports on it stay."""
    Client(server).call("DELETE", _path(dataset_id))
    print(f"Deleted {dataset_id}.")
