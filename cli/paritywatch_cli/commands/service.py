"""This module defines `paritywatch serve`, `worker`, `migrate`, `check` and `openapi`."""

import json
import signal
import sys
import threading
from typing import Annotated, Literal

from typer import Option

from paritywatch.errors import InputError, UnavailableError
from paritywatch_cli.options import DataDir

# Beside a thread that computes, a small task waits this long for the GIL after each of its queries.
_SWITCH_SECONDS = 0.0005


def serve(
    host: Annotated[str, Option(help="Any but loopback requires API keys.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the API. Unless PARITYWATCH_*_URL name shared servers, it also runs its own workers."""
    from paritywatch.logs import configure_logs
    from paritywatch_cli.serving import serving
    from paritywatch_cli.stores import read_settings

    configure_logs()
    sys.setswitchinterval(_SWITCH_SECONDS)
    stop = _stop_event()
    with serving(read_settings(data_dir), host, port):
        stop.wait()


def worker(
    queue: Annotated[
        Literal["evaluation", "training", "both"], Option(help="The queue to take jobs from.")
    ] = "both",
) -> None:
    """Take jobs from the shared queues, and fire schedules."""
    from paritywatch.logs import configure_logs
    from paritywatch.store.broker import QUEUES
    from paritywatch_cli.stores import open_store, read_settings
    from paritywatch_workers.worker import working

    settings = read_settings()
    if settings.embedded:
        raise InputError(
            "A worker needs PARITYWATCH_DATABASE_URL, PARITYWATCH_BROKER_URL and "
            "PARITYWATCH_BLOB_URL. Without them, `paritywatch serve` runs its own workers."
        )
    configure_logs()
    sys.setswitchinterval(_SWITCH_SECONDS)
    stop = _stop_event()
    with open_store(settings) as store, working(store, QUEUES if queue == "both" else [queue]):
        stop.wait()


def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date, and encrypt stored credentials."""
    from paritywatch.store.outbound import credentials
    from paritywatch_cli.stores import open_store, read_settings

    with open_store(read_settings(data_dir), upgrade=True) as store:
        credentials.encrypt_all(store)
        print("The database is up to date.")
        for warning in credentials.warnings(store):
            print(f"Warning: {warning}", file=sys.stderr)


def check(data_dir: DataDir = None) -> None:
    """Check that the database, the broker and the blob store answer, as /readyz does."""
    from paritywatch.store.outages import parts_down
    from paritywatch_cli.stores import open_store, read_settings

    with open_store(read_settings(data_dir)) as store:
        if down := parts_down(store):
            raise UnavailableError(f"Not ready: {', '.join(down)}.")
    print("Ready.")


def openapi() -> None:
    """Print the API's OpenAPI document."""
    from paritywatch.api.app import openapi_document

    print(json.dumps(openapi_document(), indent=1))


def _stop_event() -> threading.Event:
    """Return an event that SIGTERM or Ctrl-C sets. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
