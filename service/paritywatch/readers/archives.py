"""This module reads zip archives in place. No entry is ever written to disk under its own name."""

import io
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from paritywatch.errors import InputError
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.delimited import read_delimited
from paritywatch.readers.text import text_blocks
from paritywatch.table import Table

_ENTRY_SIGNATURE = b"PK\x01\x02"
_BYTES_PER_ENTRY = 1024
_ESCAPING = re.compile(r"^(/|[A-Za-z]:)|(^|/)\.\.(/|$)")
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\.(?!/))")
_ZIP_ERRORS = (BadZipFile, zlib.error, struct.error, EOFError)
_SIZE_HINT = "Leave out the files that are not needed."


@dataclass(frozen=True)
class Archive:
    """This is an open zip archive whose paths and sizes have been checked."""

    zip: ZipFile
    files: dict[PurePosixPath, ZipInfo]
    """Folders, hidden files and macOS metadata are left out."""
    limits: Limits
    encoding: str

    def find(self, name: str) -> PurePosixPath | None:
        """Find the file of that name, in any folder and letter case. Exact copies count once."""
        if name.casefold() not in self._by_name:
            return None
        first, *others = self._by_name[name.casefold()]
        for other in others:
            if self.files[other].CRC != self.files[first].CRC:
                raise duplicate_error(first, other)
        return first

    @cached_property
    def _by_name(self) -> dict[str, list[PurePosixPath]]:
        paths: dict[str, list[PurePosixPath]] = {}
        for path in self.files:
            paths.setdefault(path.name.casefold(), []).append(path)
        return paths

    @contextmanager
    def open(self, path: PurePosixPath) -> Iterator[IO[bytes]]:
        """Open a file, and put its name in any input error that is raised within the block."""
        try:
            with self.zip.open(self.files[path]) as file:
                yield file
        except InputError as error:
            raise InputError(f"In {quote(path)}: {error}") from None
        except (*_ZIP_ERRORS, NotImplementedError, UnicodeError):
            raise InputError(f"{quote(path)} is damaged. Make the archive again.") from None

    @contextmanager
    def table(self, name: str, hint: str) -> Iterator[Table]:
        """Read the CSV file of that name, and put its name in any input error within the block."""
        if (path := self.find(name)) is None:
            raise InputError(f"The archive has no {quote(name)}. {hint}")
        with self.open(path) as file:
            size = self.files[path].file_size
            self.limits.enforce("packed_table_bytes", size, "The table has {} bytes", SEND_LESS)
            yield read_delimited(text_blocks(file, self.encoding), self.limits)


@contextmanager
def open_archive(path: Path, limits: Limits, encoding: str = "utf-8") -> Iterator[Archive]:
    """Open a zip archive, refusing one that is damaged, unsafe or past the limits."""
    with _DirectoryGuard(path, limits) as file:
        try:
            archive = ZipFile(file)
        except InputError:
            raise
        except (*_ZIP_ERRORS, NotImplementedError, ValueError, OSError):
            raise InputError(
                "The zip archive or workbook is damaged or cut short. Save it and send it again."
            ) from None
        file.watching = False
        with archive:
            yield Archive(archive, _files(archive, path.stat().st_size, limits), limits, encoding)


def quote(path: PurePosixPath | str) -> str:
    """Quote the end of a path for a message."""
    return repr(str(path)[-120:])


def duplicate_error(first: PurePosixPath, second: PurePosixPath) -> InputError:
    """Return the error for two files that could each be the one that is needed."""
    return InputError(
        f"The archive holds both {quote(first)} and {quote(second)}. Keep one of them."
    )


class _DirectoryGuard(io.BufferedReader):
    """This counts entries as the directory is read, before zipfile builds an object for each."""

    def __init__(self, path: Path, limits: Limits) -> None:
        super().__init__(io.FileIO(path))
        self.limits = limits
        self.watching = True

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.watching:
            return super().read(size)
        self._enforce((size or 0) // _BYTES_PER_ENTRY)
        data = super().read(size)
        if data.startswith(_ENTRY_SIGNATURE):
            self._enforce(data.count(_ENTRY_SIGNATURE))
        return data

    def _enforce(self, entries: int) -> None:
        self.limits.enforce("archive_entries", entries, "The archive has {} entries", _SIZE_HINT)


def _files(archive: ZipFile, size: int, limits: Limits) -> dict[PurePosixPath, ZipInfo]:
    # zipfile stops at an entry's declared size, so an entry cannot unpack to more than it says.
    unpacked = sum(entry.file_size for entry in archive.infolist())
    limits.enforce("unpacked_bytes", unpacked, "The archive unpacks to {} bytes", _SIZE_HINT)
    files = {}
    for entry in archive.infolist():
        # Windows PowerShell writes backslashes, and macOS writes accents decomposed.
        name = unicodedata.normalize("NFC", entry.filename.replace("\\", "/"))
        if _ESCAPING.search(name):
            raise InputError(
                f"The path {quote(name)} leads out of the archive. Make the archive again, from "
                "inside the folder that holds the data."
            )
        if name.endswith("/") or _HIDDEN.search(name):
            continue
        if PurePosixPath(name) in files:
            raise InputError(f"The archive holds {quote(name)} twice. Keep one of them.")
        _refuse_unreadable(entry, name, size)
        files[PurePosixPath(name)] = entry
    return files


def _refuse_unreadable(entry: ZipInfo, name: str, size: int) -> None:
    if entry.flag_bits & 1:
        raise InputError(f"{quote(name)} needs a password. Make the archive again without one.")
    # zipfile unpacks bzip2 and LZMA with no bound on memory, and cannot unpack Deflate64.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError(
            f"{quote(name)} is not packed with Deflate. Make the archive again with it, as "
            "`python -m zipfile -c data.zip FOLDER` does."
        )
    if not 0 <= entry.header_offset < size:
        raise InputError(f"{quote(name)} is damaged. Make the archive again.")
