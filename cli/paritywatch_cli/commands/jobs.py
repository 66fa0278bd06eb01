"""This module defines `paritywatch jobs`."""

import json

import typer

from paritywatch_cli.client import PLURALS, Client, Json, job_path
from paritywatch_cli.display.text import show, table
from paritywatch_cli.options import LOCAL_SERVER, AsJson, Html, Id, Server

app = typer.Typer(no_args_is_help=True, help="Follow, wait on and cancel jobs of any kind.")


def _show_status(*jobs: Json) -> None:
    rows = [
        (job["id"], job["status"], f"{job['progress']:.0%}", (job["error"] or {}).get("detail", ""))
        for job in jobs
    ]
    show(table(["id", "status", "progress", "error"], rows))


@app.command("list")
def list_latest(server: Server = LOCAL_SERVER) -> None:
    """Show the latest jobs of each kind, newest first."""
    client = Client(server)
    jobs = [job for kind in PLURALS.values() for job in client.call("GET", f"/v1/{kind}")["data"]]
    _show_status(*sorted(jobs, key=lambda job: job["created_at"], reverse=True))


@app.command("show")
def show_one(job_id: Id, as_json: AsJson = False, server: Server = LOCAL_SERVER) -> None:
    """Show a job's status and progress."""
    job = Client(server).call("GET", job_path(job_id))
    if as_json:
        print(json.dumps(job, indent=2))
    else:
        _show_status(job)


@app.command()
def wait(
    job_id: Id, as_json: AsJson = False, html: Html = None, server: Server = LOCAL_SERVER
) -> None:
    """Follow a job to its end, and print its report."""
    from paritywatch_cli.reports import present

    job = Client(server).wait_for(job_id)
    if "report" in job:
        present(job_id.partition("_")[0], job["report"], as_json, html)
    else:
        _show_status(job)


@app.command()
def cancel(job_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Stop a job. One that has already ended stays as it is."""
    _show_status(Client(server).call("POST", f"{job_path(job_id)}/cancel"))
