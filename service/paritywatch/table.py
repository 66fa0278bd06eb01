"""A table holds rows as they were read, before any column has a role."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import polars as pl

from paritywatch.arrays import Rows
from paritywatch.errors import InputError
from paritywatch.frames import (
    Unreadable,
    assemble,
    attempt,
    column_key,
    column_name,
    columns_of,
    frame_of_records,
    index_of,
    refuse_unaligned,
)
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.series import is_coded, private_categorical, series_of

FORMAT_VERSION = 1
_METADATA_KEY = "paritywatch.table"
_SKIPPED = " skipped"
"""This stored column holds each row's line minus its index. No trimmed name can collide with it."""
_LISTED = 60
_SAMPLED = 10_000
_ROWS_TO_SHOW_A_HEADER = 5
_NUMBER = re.compile(r"[-+]?[.,]?\d")
_REASON = 500

Wanted = Collection[str] | Callable[[list[str]], Collection[str]] | None
"""Columns are selected by name, or by a function of a table's columns. None selects them all."""


@dataclass(frozen=True, eq=False)
class Table:
    """Cells from a text file stay text; typed sources keep their types. An empty cell is null."""

    frame: pl.DataFrame
    """Text may be dictionary-encoded here. `column` gives it as plain text."""
    lines: pl.Series | None = None
    """Each row starts at this line of its file, from 1. It is None if lines are row numbers."""
    unit: Literal["line", "row"] = "row"
    """Messages use this word for what `lines` counts."""
    decimal_mark: Literal[".", ",", ""] = "."
    """The file suggests this decimal mark for a number like 1,234. It is '' if that is unclear."""
    unreadable: Unreadable = field(default_factory=dict)
    """These columns are empty in `frame`, and `column` refuses them."""

    @classmethod
    def of(cls, data: object, columns: Wanted = None) -> Self:
        """Wrap a pandas, polars or Arrow table or a dict of columns, keeping only `columns`."""
        if isinstance(data, list):
            data = cls.from_records(data)
        if isinstance(data, cls):
            return replace(data, frame=data.frame[_select(columns, data.columns)])
        found = columns_of(data)
        header = list(dict(found))
        # The index is no column of its own accord, or a study would learn from it unasked.
        found += [(name, cells) for name, cells in index_of(data) if name not in header]
        wanted = _select(columns(header) if callable(columns) else columns, list(dict(found)))
        kept = [(name, cells) for name, cells in found if name in wanted]
        frame, unreadable = assemble((name, attempt(series_of, name, c)) for name, c in kept)
        if unreadable and not frame.height:
            raise InputError(next(iter(unreadable.values())))
        refuse_unaligned([(name, cells) for name, cells in kept if name not in unreadable])
        return cls(frame, unreadable=unreadable)

    @classmethod
    def from_records(
        cls, records: Sequence[Mapping[str, object]], limits: Limits = DEFAULT_LIMITS
    ) -> Self:
        """Make a table in which a missing key is an empty cell, and mixed types become text."""
        frame, unreadable = frame_of_records(records, limits)
        return cls(frame, unreadable=unreadable)

    @classmethod
    def load(cls, path: Path, columns: Wanted = None) -> Self:
        """Open what `save` wrote, reading only `columns`."""
        with path.open("rb") as file:
            about = json.loads(pl.read_parquet_metadata(file).get(_METADATA_KEY, "{}"))
        if about.get("version") != FORMAT_VERSION:
            raise ValueError(f"{path.name} is not a table that this release can open.")
        stored = pl.scan_parquet(path, glob=False)
        names = stored.collect_schema().names()
        wanted = _select(columns, [name for name in names if name != _SKIPPED])
        lines = None
        if _SKIPPED in names:
            lines = stored.select(pl.col(_SKIPPED) + pl.row_index()).collect().to_series()
        frame = _compact(stored.select(pl.nth([names.index(name) for name in wanted])))
        return cls(frame, lines, about["unit"], about["decimal_mark"], about.get("unreadable", {}))

    @classmethod
    def load_batches(cls, path: Path, cells: int = 2**21) -> Iterator[Self]:
        """Yield what `save` wrote, about `cells` cells at a time, without its line numbers."""
        stored = pl.scan_parquet(path, glob=False).drop(_SKIPPED, strict=False)
        rows = cells // len(stored.collect_schema()) + 1
        for start in range(0, max(1, stored.select(pl.len()).collect().item()), rows):
            yield cls(stored.slice(start, rows).collect())

    def save(self, path: Path) -> None:
        """Write Parquet that any reader opens, with the format's version in its metadata."""
        frame = self.frame
        if self.lines is not None:
            skipped = self.lines - pl.int_range(self.rows, dtype=pl.UInt32, eager=True)
            frame = frame.hstack([skipped.alias(_SKIPPED)])
        about: dict[str, object] = {
            "version": FORMAT_VERSION,
            "unit": self.unit,
            "decimal_mark": self.decimal_mark,
        }
        if self.unreadable:
            about["unreadable"] = dict(self.unreadable)
        stored = frame.lazy().cast({column.name: pl.String for column in frame if is_coded(column)})
        stored.sink_parquet(path, metadata={_METADATA_KEY: json.dumps(about)}, statistics=False)

    @property
    def rows(self) -> int:
        """This is the number of rows."""
        return self.frame.height

    @property
    def columns(self) -> list[str]:
        """These are the columns' names."""
        return self.frame.columns

    def column(self, name: str) -> pl.Series:
        """Return the column of that name, whatever the letter case of the header."""
        column = self.coded(name)
        return column.cast(pl.String) if is_coded(column) else column

    def coded(self, name: str) -> pl.Series:
        """Return a column as `column` does, but keep dictionary-encoded text encoded."""
        column = self.frame.get_column(resolve_column(name, self.columns))
        if column.name in self.unreadable:
            raise InputError(self.unreadable[column.name])
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"Column {name!r} must hold one word, number or date in each cell.")
        return column

    def replacing(self, name: str, cells: pl.Series) -> Self:
        """Return the table with other cells in the column of that name."""
        position = self.columns.index(resolve_column(name, self.columns))
        renamed = cells.alias(self.columns[position])
        return replace(self, frame=self.frame.clone().replace_column(position, renamed))

    def take(self, rows: Rows) -> Self:
        """Return the rows at these indices. Messages still locate each in the original."""
        frame = self.frame
        if len(rows) > self.rows:  # Repeated text is dictionary-encoded, at 4 bytes a cell.
            frame = pl.DataFrame([_encoded(column) for column in frame])
        lines = pl.Series(rows + 1, dtype=pl.UInt32) if self.lines is None else self.lines[rows]
        return replace(self, frame=frame[rows], lines=lines)

    def locate(self, row: int) -> str:
        """Say where a user finds the row at this index, as in 'line 12' or 'row 3'."""
        return f"{self.unit} {row + 1 if self.lines is None else self.lines[int(row)]}"

    def refuse_cells(self, name: str, marked: pl.Series, problem: str) -> None:
        """If any cell of the column is marked, quote the first, then say `problem` of it."""
        if marked.any():
            row = marked.arg_true()[0]
            cell = self.column(name)[row]
            state = (
                "is empty" if cell is None or not str(cell).strip() else f"holds {str(cell)[:60]!r}"
            )
            raise self.cell_error(name, state, row, problem)

    def cell_error(self, name: str, state: str, row: int, problem: str) -> InputError:
        """Return the error for one cell, which blames its row if that is a second header."""
        if row == 0 and self._starts_with_labels():
            problem = (
                "in what looks like an extra header row, as survey exports have. Remove the rows "
                "between the columns' names and the first case."
            )
        return InputError(f"Column {name!r} {state} at {self.locate(row)}, {problem}")

    def _starts_with_labels(self) -> bool:
        """Tell whether the first row holds only labels or units that occur in no other row."""
        head = self.frame.head(_SAMPLED)
        texts = [c.cast(pl.String) for c in head if c.dtype == pl.String or is_coded(c)]
        filled = [column for column in texts if column[0]]
        return (
            self.rows >= _ROWS_TO_SHOW_A_HEADER
            and len(filled) >= max(2, sum(c[:1].count() for c in head))
            and all(not _NUMBER.match(c[0]) and (c == c[0]).sum() == 1 for c in filled)
        )


def unreadable_in(metadata: Mapping[bytes, bytes] | None) -> Unreadable:
    """Return the unreadable columns that `save` noted in a file, which anyone may have edited."""
    about = json.loads((metadata or {}).get(_METADATA_KEY.encode(), "{}"))
    return {name: column_name(why)[:_REASON] for name, why in about.get("unreadable", {}).items()}


def resolve_column(name: str, columns: Sequence[str]) -> str:
    """Return the column with that name, or else the only one that differs in case or spaces."""
    if name in columns:
        return name
    key = column_key(name)
    matches = [column for column in columns if column_key(column) == key]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{name!r} could be {' or '.join(map(repr, matches))}. Name one exactly.")
    more = f" and {len(columns) - _LISTED:,} more" if len(columns) > _LISTED else ""
    listed = ", ".join(column[:60] for column in columns[:_LISTED]) + more
    raise InputError(f"There is no column {name!r}. The columns are: {listed or 'none'}.")


def _encoded(column: pl.Series) -> pl.Series:
    return column.cast(private_categorical()) if column.dtype == pl.String else column


def _compact(rows: pl.LazyFrame) -> pl.DataFrame:
    """Collect rows with repetitive text dictionary-encoded, at 4 bytes a cell instead of 16."""
    head = rows.head(_SAMPLED).collect()
    if head.height < _SAMPLED:
        return head
    return rows.with_columns(
        pl.nth(position).cast(private_categorical())
        for position, column in enumerate(head)
        if column.dtype == pl.String and column.n_unique() < _SAMPLED / 10
    ).collect(engine="streaming")


def _select(wanted: Wanted, columns: list[str]) -> list[str]:
    if wanted is None:
        return columns
    if callable(wanted):
        wanted = wanted(columns)
    names = {resolve_column(name, columns) for name in wanted}
    return [column for column in columns if column in names]
