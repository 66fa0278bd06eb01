"""This module checks the columns that Arrow and Parquet files give, and converts them to tables."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import Column, assemble, attempt, column_name
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.readers.batches import trimmed
from paritywatch.series import Locate, is_coded, refuse_nul, series_of
from paritywatch.table import Table

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))

Named = list[tuple[str, Any]]
"""Each column has its name, and its cells or the error that refuses it."""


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
