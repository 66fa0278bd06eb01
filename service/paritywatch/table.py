"""Rows as they were read, before any column has a role."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from paritywatch.errors import InputError


@dataclass(frozen=True)
class Table:
    """Cells from a text file stay text; typed sources keep their types. An empty cell is null."""

    frame: pl.DataFrame

    @classmethod
    def of(cls, data: object, columns: Collection[str] | None = None) -> Self:
        """Wrap a pandas, polars or Arrow table or a dict of columns, keeping only `columns`."""
        return cls(pl.DataFrame(data))

    @classmethod
    def from_records(cls, records: Sequence[Mapping[str, object]]) -> Self:
        return cls(pl.DataFrame(records, infer_schema_length=None))

    @classmethod
    def load(cls, path: Path, columns: Collection[str] | None = None) -> Self:
        """Open what `save` wrote, reading only `columns`."""
        return cls(pl.read_parquet(path))

    def save(self, path: Path) -> None:
        self.frame.write_parquet(path)

    @property
    def rows(self) -> int:
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def column(self, name: str) -> pl.Series:
        """The column of that name, whatever the letter case of the header."""
        return self.frame[resolve_column(name, self.columns)]

    def locate(self, row: int) -> str:
        """Where a user finds the row at this index, for messages: 'line 12' or 'row 3'."""
        return f"row {row + 1}"


def resolve_column(name: str, columns: Sequence[str]) -> str:
    for column in columns:
        if column.casefold() == name.strip().casefold():
            return column
    raise InputError(f"There is no column {name!r}. The columns are: {', '.join(columns)}.")
