"""This module builds a table in batches, in little more memory than the result needs."""

from dataclasses import dataclass, field

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import no_cells
from paritywatch.limits import SEND_LESS, Limits
from paritywatch.series import private_categorical
from paritywatch.table import Table

_ROWS_PER_VALUE = 4
_ROWS_WORTH_CODING = 1_000


@dataclass
class Batches:
    """This collects batches of rows, dictionary-encoding text to 4 bytes a cell instead of 16."""

    limits: Limits
    rows: int = 0
    _bytes: int = 0
    _types: dict[str, pl.DataType] = field(default_factory=dict)
    _frames: list[pl.DataFrame] = field(default_factory=list)
    _unreadable: dict[str, str] = field(default_factory=dict)

    def add(self, batch: Table) -> None:
        """Add rows. A column that only some batches have is empty in the others."""
        frame = batch.frame
        self._unreadable = {**batch.unreadable, **self._unreadable}
        self._types |= {one.name: _storage(one) for one in frame if one.name not in self._types}
        self.rows += frame.height
        self._bytes += int(frame.estimated_size())
        self.limits.enforce_shape(self.rows, len(self._types))
        self.limits.enforce("table_bytes", self._bytes, "The table has {} bytes", SEND_LESS)
        kept = [
            one.cast(self._types[one.name]) for one in frame if one.name not in self._unreadable
        ]
        self._frames.append(pl.DataFrame(kept) if kept else pl.DataFrame(height=frame.height))

    def table(self) -> Table:
        """Join the batches, refusing a table that has no rows."""
        if not self.rows or not self._types:
            raise InputError("The file has no rows of data. Give it a row for each case.")
        joined = pl.concat(self._frames, how="diagonal", rechunk=False)
        columns = [
            no_cells(name, self.rows) if name in self._unreadable else joined.get_column(name)
            for name in self._types
        ]
        return Table(pl.DataFrame(columns), unreadable=self._unreadable)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip the spaces around text, and make a cell null if nothing else was there."""
    text = pl.col(pl.String).str.strip_chars()
    return frame.with_columns(pl.when(text != "").then(text))


def _storage(column: pl.Series) -> pl.DataType:
    if (
        column.dtype == pl.String
        and len(column) >= _ROWS_WORTH_CODING
        and column.n_unique() * _ROWS_PER_VALUE <= len(column)
    ):
        return private_categorical()
    return column.dtype
