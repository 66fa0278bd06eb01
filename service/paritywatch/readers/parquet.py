"""This module reads Parquet files, whose columns keep their types."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import Locate, columns_of, refuse_nul, series_of
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.batches import Batches, trimmed
from paritywatch.readers.subprocess_reader import BATCH_CELLS, DecodeRequest, decode_in_subprocess
from paritywatch.table import Table

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))


def read_parquet(path: Path, limits: Limits) -> Table:
    """Read a Parquet file, decoding it in a child process."""
    batches = Batches(limits)
    request = DecodeRequest(kind="Parquet file", limits=limits)
    with decode_in_subprocess(parquet_batches, path, request) as rows:
        for batch in rows:
            batches.add(batch)
    return Table(batches.frame())


def parquet_batches(path: Path, request: DecodeRequest) -> Iterator[pl.DataFrame]:
    """Yield a Parquet file's rows in checked batches. This runs in the child process."""
    limits = request.limits
    stored = pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)
    width = len(stored.collect_schema())
    limits.enforce_shape(stored.select(pl.len()).collect().item(), width)
    done = size = 0
    for batch in stored.collect_batches(chunk_size=BATCH_CELLS // max(width, 1) + 1):

        def locate(row: int, done: int = done) -> str:
            return f"row {done + row + 1}"

        columns = [_plain(series_of(name, cells)) for name, cells in columns_of(batch).items()]
        # Many rows can share one stored text, so its size is known before anything copies it.
        size += sum(int(column.estimated_size()) for column in columns)
        limits.enforce("table_bytes", size, "The table has {} bytes", SEND_LESS)
        for column in columns:
            refuse_nul(column, locate)
            _refuse_dates_out_of_range(column, locate)
        yield trimmed(pl.DataFrame(columns))
        done += batch.height


def _plain(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype.is_nested():
        raise InputError(
            f"Column {column.name!r} holds lists or objects. Leave it out, or give each of its "
            "values a column."
        )
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if not isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Binary):
        return column
    try:
        # Older writers store text as bytes.
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"Column {column.name!r} holds bytes that are not text. Leave it out, or store text."
        ) from None


def _refuse_dates_out_of_range(column: pl.Series, locate: Locate) -> None:
    if column.dtype in (pl.Date, pl.Datetime):
        far = ~column.cast(pl.Date).to_physical().is_between(_FIRST_DAY, _LAST_DAY)
        if far.any():
            raise InputError(
                f"Column {column.name!r} holds a date outside the years 1 to 9999 at "
                f"{locate(far.arg_true()[0])}. Correct it."
            )
