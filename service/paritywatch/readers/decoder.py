"""The child process of `isolation`: it writes one file's rows to standard output."""

import sys
from collections.abc import Iterator

import polars as pl

from paritywatch.errors import InputError
from paritywatch.readers.isolation import MESSAGE, REFUSAL, ROWS, DecodingOrder, describe_failure
from paritywatch.readers.parquet import parquet_batches
from paritywatch.readers.sheets import sheet_batches


def decode(order: DecodingOrder) -> Iterator[pl.DataFrame]:
    try:
        if order.kind == "workbook":
            yield from sheet_batches(order.path, order.sheet, order.limits)
        else:
            yield from parquet_batches(order.path, order.limits)
    except (InputError, GeneratorExit):
        raise
    except BaseException:
        # Each native library turns a panic into a class of its own, which is no Exception.
        raise InputError(describe_failure(order)) from None


def main() -> None:
    order = DecodingOrder.model_validate_json(sys.argv[1])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (order.limits.decoding_bytes,) * 2)
        # A core dump would leave the file's contents on disk.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        for batch in decode(order):
            _send(ROWS, batch.write_ipc(None).getvalue())
    except InputError as error:
        _send(REFUSAL, str(error).encode(errors="replace"))
    except MemoryError:
        _send(REFUSAL, describe_failure(order).encode())


def _send(kind: bytes, content: bytes) -> None:
    sys.stdout.buffer.writelines([MESSAGE.pack(kind, len(content)), content])
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
