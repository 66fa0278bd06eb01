"""Cells under a header, from a text file or a sheet, as a table."""

from collections.abc import Iterable
from typing import Literal

import polars as pl

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.batches import Batches, trimmed
from paritywatch.readers.header import Cells, column_names
from paritywatch.readers.strays import refuse_stray_rows
from paritywatch.table import Table

Block = tuple[pl.DataFrame, pl.Series]
"""Some rows of text, and the line where each starts."""


def read_grid(
    header: Cells,
    header_line: int,
    blocks: Iterable[Block],
    unit: Literal["line", "row"],
    limits: Limits,
) -> Table:
    """Empty rows are left out, and so are empty columns that have no name."""
    limits.enforce_shape(0, len(header))
    names = column_names(header, f"{unit} {header_line}")
    batches, all_lines = Batches(limits), []
    for cells, lines in blocks:
        cells = trimmed(cells)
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
        batches.add(pl.DataFrame(dict(zip(names, cells, strict=False))))
        all_lines.append(lines.cast(pl.UInt32))
    frame = batches.frame()
    kept = [column for column, name in zip(frame, header, strict=False) if name or column.count()]
    table = Table(pl.DataFrame(kept), pl.concat(all_lines), unit)
    refuse_stray_rows(table)
    return table
