"""This module opens what a caller passes as a table."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from paritywatch.errors import InputError
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.sequences import Sequences
from paritywatch.table import Table, Wanted


class Source(Protocol):
    """A source holds the data that a job runs on."""

    @property
    def table(self) -> Table:
        """These are the rows."""

    @property
    def sequences(self) -> Sequences | None:
        """An archive of arrays has these for each row."""

    @property
    def sha256(self) -> str | None:
        """This is the hash of the file, if the data came from one."""

    @property
    def limits(self) -> Limits:
        """These limits apply to the job."""


@dataclass(frozen=True)
class _Opened:
    table: Table
    sequences: Sequences | None = None
    sha256: str | None = None
    limits: Limits = DEFAULT_LIMITS


@contextmanager
def open_source(data: object, columns: Wanted) -> Iterator[Source]:
    """Read a file, or take the wanted columns of a table in memory."""
    if not isinstance(data, str | PathLike):
        yield _Opened(Table.of(data, columns))
        return
    from paritywatch.readers import holds_sequences, read_sequences, read_table

    path = existing_file(data)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    with ExitStack() as stack:
        if holds_sequences(path):
            folder = stack.enter_context(TemporaryDirectory(prefix="paritywatch-"))
            yield _Opened(*read_sequences(path, Path(folder)), sha256)
        else:
            yield _Opened(read_table(path), None, sha256)


def existing_file(name: str | PathLike[str]) -> Path:
    """Return the path of a file, or refuse a name that is not one."""
    path = Path(name)
    try:
        if path.is_file():
            return path
    except OSError:  # A table's own text, passed by mistake, is too long for a name.
        pass
    raise InputError(f"There is no file {str(name)[:200]!r}. Name a saved file, or pass a table.")
