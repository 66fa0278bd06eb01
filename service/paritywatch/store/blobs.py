"""Files too large for the database, in a folder or on S3. A write shows whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from paritywatch.errors import UnavailableError


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise UnavailableError("The blob store is not answering, or is full.") from error


class Blobs:
    """The blob store. Keys start with their job's id, and a missing one is a FileNotFoundError."""

    def __init__(self, url: str) -> None:
        self._store: ObjectStore
        self._folder: Path | None = None
        if url.startswith("file://"):
            self._store = LocalStore.from_url(url, mkdir=True, automatic_cleanup=True)
            self._folder = Path(self._store.prefix or "/")
        else:
            # By default an outage is retried for three minutes, with a request waiting.
            retries = {"max_retries": 2, "retry_timeout": timedelta(seconds=5)}
            self._store = from_url(url, retry_config=retries)  # type: ignore[call-overload]

    @_reporting_outages()
    def put(self, key: str, content: bytes | Path) -> None:
        """Store bytes, or the contents of a file, atomically and durably."""
        self._store.put(key, content)
        if self._folder:
            # obstore does not flush, and a committed row must not outlive its blob in a power cut.
            with self.local(key) as path, path.open("rb+") as file:
                os.fsync(file.fileno())

    @_reporting_outages()
    def get(self, key: str) -> bytes:
        """Return a blob's contents."""
        return bytes(self._store.get(key).bytes())

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        """Yield the blob as a file to read, which is a temporary copy unless it is in a folder."""
        if self._folder:
            yield (self._folder / key).resolve(strict=True)
            return
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            path = Path(folder, Path(key).name)
            with _reporting_outages(), path.open("wb") as file:
                file.writelines(self._store.get(key).stream())
            yield path

    @_reporting_outages()
    def delete(self, prefix: str) -> None:
        """Remove every blob under a prefix, which is a folder's name without the last slash."""
        if self._folder:
            # obstore's listing hides the file that a crash leaves half written.
            with suppress(FileNotFoundError, NotADirectoryError):
                shutil.rmtree(self._folder / prefix)
            return
        for entry in self._store.list(prefix).collect():
            self.delete_one(entry["path"])

    @_reporting_outages()
    def delete_one(self, key: str) -> None:
        """Remove one blob, if it exists."""
        with suppress(FileNotFoundError):
            self._store.delete(key)

    @_reporting_outages()
    def written_between(self, start: datetime, end: datetime) -> list[str]:
        """Return the keys of the blobs that were last written in this period."""
        return [key for key, written in self._entries() if start <= written <= end]

    def _entries(self) -> Iterator[tuple[str, datetime]]:
        if self._folder is None:
            for batch in self._store.list():
                yield from ((entry["path"], entry["last_modified"]) for entry in batch)
            return
        for folder, _, names in os.walk(self._folder):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                    yield path.relative_to(self._folder).as_posix(), written
