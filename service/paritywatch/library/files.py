"""This module checks the name of a file that a caller passes."""

from os import PathLike
from pathlib import Path

from paritywatch.errors import InputError


def existing_file(name: str | PathLike[str], *, or_folder: bool = False) -> Path:
    """Return the path of a file, or if allowed of a folder, and refuse any other name."""
    path = Path(name)
    try:
        if path.is_file() or (or_folder and name and path.is_dir()):
            return path
    except OSError:  # A table's own text, passed by mistake, is too long for a name.
        pass
    wanted = "a saved file or a folder of Parquet files" if or_folder else "a saved file"
    raise InputError(f"There is no file {str(name)[:200]!r}. Name {wanted}, not a pipe.")
