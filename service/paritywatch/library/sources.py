"""This module opens what a caller passes as a table, and reads a file as the service would."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.library.files import existing_file
from paritywatch.limit_settings import LimitSettings
from paritywatch.limits import Limits
from paritywatch.sequences import Sequences
from paritywatch.table import Table, Wanted


@dataclass(frozen=True)
class Source:
    """A source holds the data that a job runs on, and the limits that apply to the job."""

    table: Table
    limits: Limits
    sha256: str | None = None
    """This is the hash of the file, if the data came from one."""
    sequences: Sequences | None = None
    """An archive of arrays has these for each row."""


@contextmanager
def open_source(
    data: object, columns: Wanted, *, encoding: str = "utf-8", sheet: str | None = None
) -> Iterator[Source]:
    """Read a file or a Parquet folder, or take the wanted columns of a table in memory.

    Sequences are unpacked to a file that lasts for the block.
    """
    limits = LimitSettings.read().limits
    if not isinstance(data, str | PathLike):
        yield Source(Table.of(data, columns), limits)
        return
    from paritywatch.readers import holds_sequences, read_sequences, read_table
    from paritywatch.readers.folders import content_sha256

    path = existing_file(data, or_folder=True)
    sha256 = content_sha256(path, limits)
    if holds_sequences(path, limits):
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            table, sequences = read_sequences(path, Path(folder), encoding=encoding, limits=limits)
            yield Source(table, limits, sha256, sequences)
    else:
        yield Source(
            read_table(path, encoding=encoding, sheet=sheet, limits=limits), limits, sha256
        )
