"""Workbooks, Parquet and Arrow are decoded in a child process, under limits on memory and time.

All are compressed formats that native code decodes. A small file can ask that code for any amount
of memory, and a failed allocation there ends the process rather than raising an error.
"""

import json
import os
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from threading import Timer
from typing import IO

import polars as pl
from pydantic import BaseModel

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.batches import Batches
from paritywatch.table import Table

BATCH_CELLS = 2**19

_MESSAGE = struct.Struct("<cQ")
"""A header gives the kind and size of what follows: rows as Arrow IPC, their unreadable columns
as JSON, or an error as text."""
_ROWS, _UNREADABLE, _ERROR = b"R", b"U", b"!"
_CHILD = f"from {__name__} import serve; serve()"
# Each thread's stack and buffers count toward the limit on memory, and so does what Arrow's own
# allocator reserves in advance.
_FRUGAL = {
    "POLARS_MAX_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class DecodeRequest(BaseModel):
    """This is what the child process is told about the file that it decodes."""

    kind: str
    """Messages call the file by this name."""
    limits: Limits
    sheet: str | None = None

    def failure_message(self) -> str:
        """Explain a crash, whose cause may be damage or too little memory."""
        return (
            f"The {self.kind} is damaged, or needs more than {self.limits.decoding_bytes:,} bytes "
            "to decode, which is the limit `decoding_bytes`. Save it again, or save it as CSV."
        )


Decoder = Callable[[Path, DecodeRequest], Iterator[Table]]


def read_in_subprocess(decoder: Decoder, path: Path, request: DecodeRequest) -> Table:
    """Return the batches of `decoder(path, request)` as one table."""
    batches = Batches(request.limits)
    with decode_in_subprocess(decoder, path, request) as rows:
        for batch in rows:
            batches.add(batch)
    return batches.table()


@contextmanager
def decode_in_subprocess(
    decoder: Decoder, path: Path, request: DecodeRequest
) -> Iterator[Iterator[Table]]:
    """Give the batches of `decoder(path, request)`, from a child that ends with the block."""
    name = f"{decoder.__module__}:{decoder.__name__}"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _CHILD, name, path, request.model_dump_json()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        # A panic can quote cells, which must not reach a log.
        stderr=subprocess.DEVNULL,
        env=os.environ | _FRUGAL,
    ) as child:
        timer = Timer(request.limits.decoding_seconds, child.kill)
        deadline = time.monotonic() + timer.interval
        timer.start()
        try:
            yield _batches(child, request, deadline)
        finally:
            timer.cancel()
            child.kill()


def serve() -> None:
    """In the child, decode one file under the limits, and write its rows to standard output."""
    name, path, given = sys.argv[1:]
    decoder: Decoder = resolve_name(name)
    request = DecodeRequest.model_validate_json(given)
    if sys.platform == "linux":
        import resource

        # A core dump would leave the file's contents on disk.
        for limit, most in (
            (resource.RLIMIT_DATA, request.limits.decoding_bytes),
            (resource.RLIMIT_CORE, 0),
        ):
            soft, hard = resource.getrlimit(limit)
            resource.setrlimit(limit, (most if soft < 0 else min(most, soft), hard))
    try:
        for batch in decoder(Path(path), request):
            _send(_UNREADABLE, json.dumps(batch.unreadable).encode())
            _send(_ROWS, batch.frame.write_ipc(None).getvalue())
    except InputError as error:
        _send(_ERROR, str(error).encode(errors="replace"))
    except BaseException:
        # Each native library turns a panic into a class of its own, which is no Exception.
        _send(_ERROR, request.failure_message().encode())


def _send(kind: bytes, content: bytes) -> None:
    sys.stdout.buffer.writelines([_MESSAGE.pack(kind, len(content)), content])
    sys.stdout.buffer.flush()


def _batches(
    child: subprocess.Popen[bytes], request: DecodeRequest, deadline: float
) -> Iterator[Table]:
    assert child.stdout is not None
    unreadable = {}
    for kind, content in _messages(child.stdout):
        if kind == _ERROR:
            raise InputError(content.decode())
        if kind == _UNREADABLE:
            unreadable = json.loads(content)
        else:
            yield Table(pl.read_ipc(content), unreadable=unreadable)
    if child.wait() == 0:
        return
    if time.monotonic() >= deadline:
        raise InputError(
            f"The {request.kind} takes more than {request.limits.decoding_seconds:,} s to decode, "
            "which is the limit `decoding_seconds`. Save the table as CSV."
        )
    if child.returncode == 1:
        raise RuntimeError("The process that decodes files failed before it had read one.")
    raise InputError(request.failure_message())


def _messages(pipe: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield whole messages. A truncated one means that the child died, as its exit status tells."""
    while len(start := pipe.read(_MESSAGE.size)) == _MESSAGE.size:
        kind, size = _MESSAGE.unpack(start)
        if len(content := pipe.read(size)) == size:
            yield kind, content
