"""Request bodies that are files."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool

from paritywatch.api.access import Principal
from paritywatch.api.request_limits import bounded_stream
from paritywatch.errors import InputError
from paritywatch.limits import READ_AT_ONCE_BYTES

NO_CONTROLS = r"^[^\x00-\x1f]*$"
_WRITE_BYTES = 2**20

# Generated clients can only send bytes under this media type. Any is accepted.
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY = {"requestBody": {"required": True, "content": _FILE}}
"""The `openapi_extra` of a route whose body is a file."""

Encoding = Annotated[
    str, Query(pattern=r"^[ -~]{1,40}$", description="The encoding of a text file.")
]
Sheet = Annotated[
    str | None,
    Query(max_length=200, pattern=NO_CONTROLS, description="The sheet of a workbook to read."),
]


@dataclass(frozen=True)
class Upload:
    """A body that has been received into a temporary file."""

    path: Path
    sha256: str
    size: int


@asynccontextmanager
async def received(
    request: Request, caller: Principal, *, read_at_once: bool = False
) -> AsyncIterator[Upload]:
    """Give the body as a file. The caller's admission is given back, and must be asked for again.

    A body that must be `read_at_once` is refused as soon as it proves too large for that.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("Send the file itself, not a form: curl --data-binary @FILE")
    await caller.held.aclose()  # Receiving can take hours, and needs no thread of its own.
    chunks = _small_body(request) if read_at_once else request.stream()
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        path = Path(folder, "upload")
        # It is closed before it is read, since Windows cannot open an open temporary file again.
        with path.open("wb") as file:
            sha256, size = await _copy(chunks, file), file.tell()
        yield Upload(path, sha256, size)


def _small_body(request: Request) -> AsyncIterator[bytes]:
    too_large = (
        f"The file is larger than the limit of {READ_AT_ONCE_BYTES:,} bytes. Send it in parts, or "
        "upload it to /v1/datasets and send its `dataset_id`."
    )
    return bounded_stream(request, request.stream(), READ_AT_ONCE_BYTES, too_large)


async def _copy(chunks: AsyncIterator[bytes], file: IO[bytes]) -> str:
    """Copy a body to a file and hash it, off the event loop."""
    digest, pending = hashlib.sha256(), bytearray()

    def flush() -> None:
        digest.update(pending)
        file.write(pending)
        file.flush()
        pending.clear()

    async for chunk in chunks:
        pending += chunk
        if len(pending) >= _WRITE_BYTES:
            await run_in_threadpool(flush)
    await run_in_threadpool(flush)
    return digest.hexdigest()
