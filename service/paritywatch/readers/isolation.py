"""Workbooks and Parquet are decoded in a child process, under limits on memory and time.

Both are compressed formats that native code decodes. A small file can ask that code for any amount
of memory, and a failed allocation there ends the process rather than raising an error.
"""

import os
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from typing import IO, Literal

import polars as pl
from pydantic import BaseModel

from paritywatch.errors import InputError
from paritywatch.limits import Limits

MESSAGE = struct.Struct("<cQ")
"""A message's kind and the size of what follows: rows as Arrow IPC, or a refusal as text."""
ROWS, REFUSAL = b"R", b"!"
BATCH_CELLS = 2**19

# Each thread's stack and buffers count toward the limit on memory.
_FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}


class DecodingOrder(BaseModel):
    kind: Literal["workbook", "Parquet file"]
    path: Path
    sheet: str | None
    limits: Limits


@contextmanager
def decoding(order: DecodingOrder) -> Iterator[Iterator[pl.DataFrame]]:
    """The file's rows, in batches. The child ends when the block does."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "paritywatch.readers.decoder", order.model_dump_json()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        # A panic can quote cells, which must not reach a log.
        stderr=subprocess.DEVNULL,
        env=os.environ | _FEW_THREADS,
    ) as child:
        timer = Timer(order.limits.decoding_seconds, child.kill)
        deadline = time.monotonic() + timer.interval
        timer.start()
        try:
            yield _batches(child, order, deadline)
        finally:
            timer.cancel()
            child.kill()


def _batches(
    child: subprocess.Popen[bytes], order: DecodingOrder, deadline: float
) -> Iterator[pl.DataFrame]:
    assert child.stdout is not None
    for kind, content in _messages(child.stdout):
        if kind == REFUSAL:
            raise InputError(content.decode())
        yield pl.read_ipc(content)
    if child.wait() == 0:
        return
    if time.monotonic() >= deadline:
        raise InputError(
            f"The {order.kind} takes more than {order.limits.decoding_seconds:,} s to decode, "
            "which is the limit `decoding_seconds`. Save the table as CSV."
        )
    if child.returncode == 1:
        raise RuntimeError("The process that decodes files failed before it had read one.")
    raise InputError(describe_failure(order))


def _messages(pipe: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """A message that is cut short means that the child died, which its exit status tells."""
    while len(start := pipe.read(MESSAGE.size)) == MESSAGE.size:
        kind, size = MESSAGE.unpack(start)
        if len(content := pipe.read(size)) == size:
            yield kind, content


def describe_failure(order: DecodingOrder) -> str:
    return (
        f"The {order.kind} is damaged, or needs more than {order.limits.decoding_bytes:,} bytes to "
        "decode, which is the limit `decoding_bytes`. Save it again, or save the table as CSV."
    )
