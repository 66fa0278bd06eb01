"""A table that is built a batch of rows at a time, in little more memory than it ends up with."""

from dataclasses import dataclass, field

import polars as pl

from paritywatch.errors import InputError
from paritywatch.limits import SEND_LESS, Limits

_ROWS_PER_VALUE = 4
_ROWS_WORTH_CODING = 1_000


@dataclass
class Batches:
    """A cell of text costs 16 bytes or more, and its code in a dictionary costs 4."""

    limits: Limits
    rows: int = 0
    _bytes: int = 0
    _types: dict[str, pl.DataType] = field(default_factory=dict)
    _frames: list[pl.DataFrame] = field(default_factory=list)

    def add(self, frame: pl.DataFrame) -> None:
        """A column that only some batches have is empty in the others."""
        self._types |= {one.name: _storage(one) for one in frame if one.name not in self._types}
        self.rows += frame.height
        self._bytes += int(frame.estimated_size())
        self.limits.enforce_shape(self.rows, len(self._types))
        self.limits.enforce("table_bytes", self._bytes, "The table has {} bytes", SEND_LESS)
        columns = [column.cast(self._types[column.name]) for column in frame]
        self._frames.append(pl.DataFrame(columns) if columns else frame)

    def frame(self) -> pl.DataFrame:
        if not self.rows or not self._types:
            raise InputError("The file has no rows of data. Give it a row for each case.")
        return pl.concat(self._frames, how="diagonal", rechunk=False)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around text, and null where nothing else was there."""
    text = pl.col(pl.String).str.strip_chars()
    return frame.with_columns(pl.when(text != "").then(text))


def _storage(column: pl.Series) -> pl.DataType:
    if (
        column.dtype == pl.String
        and len(column) >= _ROWS_WORTH_CODING
        and column.n_unique() * _ROWS_PER_VALUE <= len(column)
    ):
        # Private categories: the default ones are shared with every other column in the process.
        return pl.Categorical(pl.Categories.random())
    return column.dtype
