"""This module finds the header among the cells of a text file or a sheet, and builds the table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import Unreadable, assemble, column_key, column_name
from paritywatch.limits import Limits
from paritywatch.readers.batches import Batches
from paritywatch.readers.non_data_rows import NUMBER, refuse_missing_header, refuse_non_data_rows
from paritywatch.table import Table

SAMPLE_ROWS = 100
_NUMBER = re.compile(NUMBER)

Cells = Sequence[str]
"""A row's cells are trimmed, and '' where one is empty."""
Block = tuple[pl.DataFrame, pl.Series]
"""A block is some rows of trimmed text, and the line where each starts."""


def read_grid(
    header: Cells,
    header_line: int,
    blocks: Iterable[Block],
    unit: Literal["line", "row"],
    limits: Limits,
    unreadable: Unreadable | None = None,
) -> Table:
    """Build the table under a header, without empty rows or empty columns that have no name.

    `unreadable` calls columns what the blocks call them.
    """
    limits.enforce_shape(0, len(header))
    names = _column_names(header)
    batches, all_lines = Batches(limits), []
    for cells, lines in blocks:
        for beyond in cells[:, len(names) :]:
            if beyond.count():
                row = beyond.is_not_null().arg_true()[0]
                raise InputError(
                    f"{unit.title()} {lines[row]} holds {beyond[row][:60]!r} to the right of the "
                    f"header's last name, {names[-1][:60]!r}. Name that column, or remove the cell."
                )
        if all(column.has_nulls() for column in cells):
            filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            cells, lines = cells.filter(filled), lines.filter(filled)
        batches.add(Table(cells[:, : len(names)]))
        all_lines.append(lines.cast(pl.UInt32))
    grid = replace(batches.table(), lines=pl.concat(all_lines), unit=unit)
    refuse_missing_header(header, grid.frame.head(SAMPLE_ROWS), f"{unit} {header_line}")
    return _named(grid, header, unreadable or {})


def usual_width(rows: Sequence[Cells]) -> int:
    """Return the number of cells in the rows that hold most of the data."""
    held: Counter[int] = Counter()
    for row in rows:
        held[len(row)] += _filled(row)
    return max(held, key=held.__getitem__)


def find_header(rows: Sequence[Cells]) -> int:
    """Return the header's index among rows that are not empty. Rows above it are a title.

    A title fills fewer cells than the table under it. A narrower row of the same names is not a
    title: it starts a first table, whose rows must not be lost.
    """
    index = _first_wide_row(rows)
    names = set(map(column_key, rows[index]))
    for above, row in enumerate(rows[:index]):
        if sum(column_key(cell) in names for cell in row if cell) > 1:
            return above
    return index


def _first_wide_row(rows: Sequence[Cells]) -> int:
    width = usual_width(rows)
    most = max(_filled(row) for row in rows if len(row) == width)
    full = next(
        i for i, row in enumerate(rows) if _filled(row) + _has_unnamed_index(row, most) >= most
    )
    if not _looks_like_data(rows[full], rows[full + 1 :]):
        return full
    # The header has numbers for names, or the first full row is data under a header with gaps.
    for index, row in enumerate(rows[: full + 1]):
        if 2 * _filled(row) > most and not _only_numbers(row):
            return index
    return 0


def _named(grid: Table, header: Cells, unreadable: Unreadable) -> Table:
    """Give columns the header's names, and refuse rows that are not data."""
    triples = zip(_column_names(header), grid.frame, header, strict=False)
    kept = [(name, cells) for name, cells, written in triples if written or cells.count()]
    named = [column_name(name) for name in header if name]
    refuse_non_data_rows(replace(grid, frame=pl.DataFrame(dict(kept))), named)
    errors = {position: InputError(why) for position, why in unreadable.items()}
    columns = ((name, errors.get(cells.name, cells)) for name, cells in kept)
    frame, refused = assemble(columns, grid.locate, grid.rows)
    return replace(grid, frame=frame, unreadable=refused)


def _column_names(header: Cells) -> list[str]:
    """Return the names up to the last one. An unnamed column is named for its position."""
    last = max(index for index, name in enumerate(header) if name)
    return [column_name(name or f"column {n}") for n, name in enumerate(header[: last + 1], 1)]


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _has_unnamed_index(row: Cells, most: int) -> bool:
    """Tell whether only the first cell is empty, as pandas and R write their index's name."""
    return not row[0] and all(row[1:most])


def _looks_like_data(row: Cells, below: Sequence[Cells]) -> bool:
    """Tell whether a row holds a number, or a value that recurs in a different row below it."""
    pairs = (zip(row, other, strict=False) for other in below if other != row)
    return any(map(_NUMBER.match, row)) or any(a and a == b for a, b in chain.from_iterable(pairs))


def _only_numbers(row: Cells) -> bool:
    return all(_NUMBER.match(cell) for cell in row if cell)
