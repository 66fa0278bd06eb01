"""Outages of the service's dependencies, which are temporary, as distinct from faults in code."""

import errno
from collections.abc import Callable

import psycopg
from sqlalchemy import exc, select

from paritywatch.errors import UnavailableError
from paritywatch.store import Store
from paritywatch.store.blobs import BlobAccessError
from paritywatch.store.tables import Project

_DATABASE = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.TimeoutError,
    psycopg.OperationalError,
)


def outage_reason(error: BaseException) -> str | None:
    """Return a sentence on what is down or full, or None if the error is not an outage."""
    if isinstance(error, UnavailableError):
        return str(error)
    if isinstance(error, _DATABASE):
        return "The database is not answering, or is full."
    # polars reports the system's error in words, with no errno.
    if isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "No space left" in str(error)
    ):
        return "The disk is full."
    return None


def is_outage(error: BaseException) -> bool:
    """Return whether an error means that a dependency is down or full."""
    return outage_reason(error) is not None


def parts_down(store: Store) -> list[str]:
    """Try the database, the broker and the blob store, and return the names of those that fail.

    A name is followed by the cause if that is a setting.
    """

    def query() -> None:
        with store.db() as session:
            session.execute(select(Project.id).limit(1))

    probes: dict[str, Callable[[], object]] = {
        "database": query,
        "broker": lambda: store.broker.depth("evaluation"),
        "blobs": lambda: store.blobs.put("readiness-probe", b"ok"),
    }
    down = []
    for part, probe in probes.items():
        try:
            probe()
        except BlobAccessError as error:
            down.append(f"{part} ({error.cause})")
        except (exc.SQLAlchemyError, psycopg.Error, UnavailableError, OSError):
            down.append(part)
    return down
