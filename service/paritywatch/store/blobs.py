"""Files too large for the database, in a folder or on S3. A write shows whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from paritywatch.errors import UnavailableError

# obstore allows 30 seconds for a whole request, body included, so large blobs go in parts. Passing
# it another timeout would make it ignore the operator's AWS_ALLOW_HTTP, AWS_PROXY_URL and the like.
_PART_BYTES = 5 * 2**20
_PARTS_AT_ONCE = 2

_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy."
# A listing's errors all have one class, and a missing bucket has that of a missing key. So these
# patterns of obstore's messages tell a refusal from an outage.
_REFUSALS = {
    "NoSuchBucket": ("the bucket does not exist", "Create it, or correct PARITYWATCH_BLOB_URL."),
    "status code: 40[13]|ExpiredToken|InvalidToken": ("access is denied", _CHECK_KEYS),
    "redirect without LOCATION|AuthorizationHeaderMalformed": (
        "the bucket is in another region",
        "Correct AWS_REGION.",
    ),
    "HTTP error: builder error": (
        "its address cannot be used",
        "Check AWS_ENDPOINT_URL. Without TLS it needs AWS_ALLOW_HTTP=true.",
    ),
}


class BlobAccessError(UnavailableError):
    """The blob store refuses, and will go on doing so until the operator corrects a setting."""

    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(f"The blob store cannot be used: {cause}. For the operator: {hint}")
        self.cause = cause


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        for pattern, (cause, hint) in _REFUSALS.items():
            if re.search(pattern, str(error)):
                raise BlobAccessError(cause, hint) from error
        if isinstance(error, FileNotFoundError):
            raise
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
        self._store.put(key, content, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE)
        if self._folder:
            # obstore does not flush, and a committed row must not outlive its blob in a power cut.
            with self.local(key) as path, path.open("rb+") as file:
                os.fsync(file.fileno())

    @_reporting_outages()
    def get(self, key: str) -> bytes:
        """Return a blob's contents."""
        return b"".join(self._parts(key))

    def _parts(self, key: str) -> Iterator[bytes]:
        """Yield a blob's contents, or fail if it is replaced meanwhile."""
        whole = self._store.get(key)  # only its headers have been read
        size, version = whole.meta["size"], whole.meta["e_tag"]
        if size <= _PART_BYTES:
            yield bytes(whole.bytes())
            return
        del whole
        for start in range(0, size, _PART_BYTES):
            span = start, min(start + _PART_BYTES, size)
            yield bytes(self._store.get(key, options={"range": span, "if_match": version}).bytes())

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        """Yield the blob as a file to read, which is a temporary copy unless it is in a folder."""
        if self._folder:
            yield (self._folder / key).resolve(strict=True)
            return
        with TemporaryDirectory(prefix="paritywatch-") as folder:
            path = Path(folder, Path(key).name)
            with _reporting_outages(), path.open("wb") as file:
                file.writelines(self._parts(key))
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

    def delete_one(self, key: str) -> None:
        """Remove one blob, if it exists."""
        with suppress(FileNotFoundError), _reporting_outages():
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
