"""This module reads a file that is named on the command line, as the service would read it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers import holds_sequences, read_sequences, read_table
from paritywatch.sequences import Sequences
from paritywatch.settings import LimitSettings
from paritywatch.table import Table


@dataclass(frozen=True)
class LocalData:
    """This is a file's content, with its hash and the limits that it was read under."""

    table: Table
    sequences: Sequences | None
    sha256: str
    limits: Limits


@contextmanager
def read_file(path: Path, encoding: str, sheet: str | None) -> Iterator[LocalData]:
    """Read a table or an archive. Sequences are unpacked to a file that lasts for the block."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a saved file, not a folder or a pipe.")
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    limits = LimitSettings().limits
    if holds_sequences(path, limits):
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            table, sequences = read_sequences(path, Path(folder), encoding=encoding, limits=limits)
            yield LocalData(table, sequences, sha256, limits)
    else:
        table = read_table(path, encoding=encoding, sheet=sheet, limits=limits)
        yield LocalData(table, None, sha256, limits)
