"""This module unpacks the one table in a gzip file or a zip archive, within the limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.archives import Archive, quote
from paritywatch.readers.signatures import SAVE

_CHUNK_BYTES = 2**20
_SUFFIXES = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".parquet",
    ".arrow",
    ".feather",
    ".json",
    ".jsonl",
    ".ndjson",
}
"""Among several files, such as a table and its README, these names are taken for tables."""
_DOCUMENTS = {
    "META-INF/manifest.xml": "an OpenDocument file, such as LibreOffice's .ods",
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "word/document.xml": "a Word document",
    "Index/Document.iwa": "from Apple's Numbers or Pages",
}
_LISTED = 3


@contextmanager
def gunzipped(path: Path, limits: Limits) -> Iterator[Path]:
    """Give a temporary file with what a gzip file holds."""
    try:
        with gzip.open(path) as file, _copy(file, limits) as copy:
            yield copy
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise InputError("The gzip file is damaged or cut short. Pack it again.") from None


@contextmanager
def unzipped(archive: Archive) -> Iterator[Path]:
    """Give a temporary file with the archive's only table. Errors in the block get its name."""
    entry = _only_table(archive)
    with archive.open(entry) as file:
        _enforce(archive.files[entry].file_size, archive.limits)
        with _copy(file, archive.limits) as copy:
            yield copy


def _only_table(archive: Archive) -> PurePosixPath:
    for marker, description in _DOCUMENTS.items():
        if PurePosixPath(marker) in archive.files:
            raise InputError(f"The file is {description}. {SAVE}")
    files = sorted(archive.files)
    tables = files if len(files) == 1 else [f for f in files if f.suffix.lower() in _SUFFIXES]
    if not tables:
        raise InputError(f"The archive holds no table, and is not Depresjon or Psykose. {SAVE}")
    if len(tables) > 1:
        raise InputError(
            f"The archive holds {len(tables):,} tables, such as "
            f"{', '.join(map(quote, tables[:_LISTED]))}. Send one of them, or join them into one."
        )
    return tables[0]


@contextmanager
def _copy(packed: IO[bytes] | gzip.GzipFile, limits: Limits) -> Iterator[Path]:
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        path = Path(folder, "table")
        with path.open("wb") as file:
            while chunk := packed.read(_CHUNK_BYTES):
                _enforce(file.tell() + len(chunk), limits)
                file.write(chunk)
        yield path


def _enforce(size: int, limits: Limits) -> None:
    for limit in ("packed_table_bytes", "unpacked_bytes", "table_bytes"):
        limits.enforce(
            limit, size, "The table unpacks to {} bytes", "Send it unpacked, or smaller."
        )
