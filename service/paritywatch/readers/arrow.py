"""This module reads Arrow's file and stream formats."""

from collections.abc import Iterator
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.arrow_columns import Named, checked_batches
from paritywatch.readers.signatures import ARROW_FILE
from paritywatch.readers.subprocess_reader import BATCH_CELLS, DecodeRequest, read_in_subprocess
from paritywatch.series import is_nested, nested_error
from paritywatch.table import Table

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_arrow(path: Path, limits: Limits) -> Table:
    """Read an Arrow file, as Feather is, or an Arrow stream, decoding it in a child process."""
    return read_in_subprocess(arrow_batches, path, DecodeRequest(kind="Arrow file", limits=limits))


def arrow_batches(path: Path, request: DecodeRequest) -> Iterator[Table]:
    """Yield the rows in checked batches. This runs in the child process."""
    return checked_batches(_stored_batches(path, request.limits), request.limits)


def _stored_batches(path: Path, limits: Limits) -> Iterator[tuple[int, Named]]:
    import pyarrow as pa

    with pa.memory_map(str(path)) as file:
        if file.read_at(len(ARROW_FILE), 0) == ARROW_FILE:
            reader = pa.ipc.open_file(file)
            written = map(reader.get_batch, range(reader.num_record_batches))
        else:
            # Arrow takes a stream that breaks off between two batches for a whole one.
            end = max(file.size() - len(_END_OF_STREAM), 0)
            if file.read_at(len(_END_OF_STREAM), end) != _END_OF_STREAM:
                raise InputError(
                    "The Arrow stream is damaged or cut short. Close its writer, and send it again."
                )
            file.seek(0)
            written = reader = pa.ipc.open_stream(file)
        batches, rows, width = [], 0, max(len(reader.schema), 1)
        for batch in written:
            rows += batch.num_rows
            limits.enforce_shape(rows, width)
            batch.validate(full=True)  # Reading trusts the offsets in a file.
            batches.append(batch)
        # A writer may have made a batch of each row.
        table, step = pa.Table.from_batches(batches, reader.schema), BATCH_CELLS // width + 1
        for part in (table.slice(start, step) for start in range(0, rows, step)):
            columns = zip(part.schema, part.columns, strict=True)
            cells = [(f.name, nested_error(f.name) if is_nested(f.type) else c) for f, c in columns]
            yield part.num_rows, cells
