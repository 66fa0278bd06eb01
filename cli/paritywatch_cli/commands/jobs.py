"""This module defines `paritywatch jobs`."""

import json
from itertools import islice
from typing import TYPE_CHECKING

import typer

from paritywatch_cli.options import LOCAL_SERVER, AsJson, Form, Html, Id, Server
from paritywatch_cli.remote import connect, watched
from paritywatch_cli.reports import Columns, check_form, present, print_list, print_one

if TYPE_CHECKING:
    from paritywatch.client import Job

app = typer.Typer(no_args_is_help=True, help="Follow, wait on and cancel jobs of any kind.")

_LATEST = 50
_COLUMNS: "Columns[Job]" = {
    "id": lambda job: job.id,
    "status": lambda job: job.status,
    "progress": lambda job: f"{job.progress:.0%}",
    "error": lambda job: job.error and job.error.detail,
}


@app.command("list")
def list_latest(server: Server = LOCAL_SERVER) -> None:
    """Show the latest jobs of each kind, newest first."""
    from paritywatch.client.jobs import KINDS

    jobs = connect(server).jobs
    latest = [job for kind in KINDS for job in islice(jobs.list(kind), _LATEST)]
    print_list(sorted(latest, key=lambda job: job.created_at, reverse=True), _COLUMNS)


@app.command("show")
def show_one(job_id: Id, as_json: AsJson = False, server: Server = LOCAL_SERVER) -> None:
    """Show a job's status and progress."""
    job = connect(server).jobs.get(job_id)
    if as_json:
        print(json.dumps(job.reply, indent=2))
    else:
        print_one(job, _COLUMNS)


@app.command()
def wait(
    job_id: Id,
    as_json: AsJson = False,
    html: Html = None,
    form: Form = "full",
    server: Server = LOCAL_SERVER,
) -> None:
    """Follow a job to its end, and print its report."""
    check_form(form, html)
    jobs = connect(server).jobs
    job = jobs.wait(job_id, progress=watched())
    if "report" in job.reply:
        present(job.kind, jobs.report(job), as_json, html, form)
    else:
        print_one(job, _COLUMNS)


@app.command()
def cancel(job_id: Id, server: Server = LOCAL_SERVER) -> None:
    """Stop a job. One that has already ended stays as it is."""
    print_one(connect(server).jobs.cancel(job_id), _COLUMNS)
