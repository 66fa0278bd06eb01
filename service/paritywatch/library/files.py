"""This module checks the name of a file that a caller passes."""

from os import PathLike
from pathlib import Path

from paritywatch.errors import InputError


def existing_file(name: str | PathLike[str]) -> Path:
    """Return the path of a file, or refuse a name that is not one."""
    path = Path(name)
    try:
        if path.is_file():
            return path
    except OSError:  # A table's own text, passed by mistake, is too long for a name.
        pass
    raise InputError(
        f"There is no file {str(name)[:200]!r}. Name a saved file, not a folder or a pipe."
    )
