"""This module reads Arrow's file and stream formats, and checks the columns that Parquet gives."""

from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import Column, assemble, attempt, column_name
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.batches import trimmed
from paritywatch.readers.signatures import ARROW_FILE
from paritywatch.readers.subprocess_reader import BATCH_CELLS, DecodeRequest, read_in_subprocess
from paritywatch.series import Locate, is_coded, is_nested, nested_error, refuse_nul, series_of
from paritywatch.table import Table

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"

Named = list[tuple[str, Any]]
"""Each column has its name, and its cells or the error that refuses it."""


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


def checked_batches(stored: Iterable[tuple[int, Named]], limits: Limits) -> Iterator[Table]:
    """Convert batches of Arrow columns, each with its height, to tables."""
    done = size = 0
    for rows, cells in stored:

        def locate(row: int, done: int = done) -> str:
            return f"row {done + row + 1}"

        columns = [_column(column_name(name), each, locate) for name, each in cells]
        # Many rows can share one stored text, so its size is known before anything copies it.
        size += sum(int(c.estimated_size()) for _, c in columns if isinstance(c, pl.Series))
        limits.enforce("table_bytes", size, "The table has {} bytes", SEND_LESS)
        frame, unreadable = assemble(columns, locate, rows)
        yield Table(trimmed(frame), unreadable=unreadable)
        done += rows


def _column(name: str, cells: Any, locate: Locate) -> tuple[str, Column]:
    return name, cells if isinstance(cells, InputError) else attempt(_plain, name, cells, locate)


def _plain(name: str, cells: Any, locate: Locate) -> pl.Series:
    column = series_of(name, cells, locate)
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    refuse_nul(column, locate)
    if column.dtype in (pl.Date, pl.Datetime):
        days = column.cast(pl.Date, strict=False).to_physical()
        far = column.is_not_null() & ~days.is_between(_FIRST_DAY, _LAST_DAY).fill_null(False)
        if far.any():
            raise InputError(
                f"Column {name!r} holds a date outside the years 1 to 9999 at "
                f"{locate(far.arg_true()[0])}. Correct it."
            )
    return column.cast(pl.String) if is_coded(column) else column
