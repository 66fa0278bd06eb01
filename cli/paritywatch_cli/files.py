"""A file named on the command line, read as the service would read it."""

import hashlib
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.readers import read_table
from paritywatch.settings import LimitSettings
from paritywatch.table import Table


def read_file(path: Path, encoding: str, sheet: str | None) -> tuple[Table, str]:
    """Its rows, and the hash of its bytes."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a saved file, not a folder or a pipe.")
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    limits = LimitSettings().limits
    return read_table(path, encoding=encoding, sheet=sheet, limits=limits), sha256
