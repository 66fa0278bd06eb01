"""This module finds the files of a Parquet table that Spark or pandas wrote as a folder."""

import hashlib
import os
from pathlib import Path
from urllib.parse import unquote

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.signatures import is_parquet

_HIDDEN = (".", "_")
"""Writers keep checksums, markers such as _SUCCESS and unfinished parts under such names."""
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_parts(folder: Path, limits: Limits) -> list[Path]:
    """Return a folder's Parquet files in the order of their paths, refusing any other file."""
    parts, entries = [], 0
    for parent, folders, files in os.walk(folder):
        entries += len(folders) + len(files)
        limits.enforce(
            "archive_entries", entries, "The folder has {} entries", "Write fewer parts."
        )
        if log := min(_LOGS.keys() & folders, default=None):
            raise InputError(
                f"The folder is a {_LOGS[log]} table, whose files can hold rows that were since "
                "changed or deleted. Export its current rows as Parquet."
            )
        folders[:] = [name for name in folders if "=" in name or not name.startswith(_HIDDEN)]
        for part in (Path(parent, name) for name in files if not name.startswith(_HIDDEN)):
            if not (part.is_file() and is_parquet(part)):
                raise InputError(
                    f"The folder holds {str(part.relative_to(folder))[-120:]!r}, which is not "
                    "Parquet. Name one file, or a folder that holds only one table's Parquet files."
                )
            parts.append(part)
    if not parts:
        raise InputError("The folder holds no Parquet files. Name a file.")
    return sorted(parts)


def partition_of(part: Path) -> dict[str, str | None]:
    """Return the columns that a part's folders give it, as in sex=F. Their values stay text."""
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(k): None if v == _NULL else unquote(v) for k, v in pairs}


def content_sha256(path: Path, limits: Limits) -> str:
    """Return the hash of a file or, for a folder, of its parts' paths and hashes."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    lines = (
        f"{content_sha256(part, limits)}  {part.relative_to(path).as_posix()}\n"
        for part in folder_parts(path, limits)
    )
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
