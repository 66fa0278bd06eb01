"""CSV, TSV and their relatives. Every cell stays text, until a column's role converts it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.dialect import Dialect, decimal_mark, find_dialect
from paritywatch.readers.grid import Block, read_grid
from paritywatch.readers.quoting import Rows, split_rows
from paritywatch.table import Table


def read_delimited(blocks: Iterator[bytes], limits: Limits) -> Table:
    start = next(blocks).decode()
    if "\n" not in start:
        raise InputError("The file's first line is too long for a header. Put each row on a line.")
    dialect = find_dialect(start, limits)
    limits.enforce_shape(0, dialect.width)
    body = chain([start[dialect.body :].encode()], blocks)
    line = start.count("\n", 0, dialect.body) + 1
    runs = split_rows(body, dialect.separator, line, limits)
    cells = (block for rows in runs if (block := _cells(rows, dialect)))
    table = read_grid(dialect.header, dialect.header_line, cells, "line", limits)
    return replace(table, decimal_mark=decimal_mark(table.frame, dialect.separator))


def _cells(rows: Rows, dialect: Dialect) -> Block | None:
    text, lines = rows.text, rows.lines
    sizes = np.diff(rows.ends, prepend=-1)
    odd = (rows.widths != dialect.width) | (sizes == 1)
    if odd.any():
        data = np.frombuffer(text, np.uint8)
        content = ~np.isin(data, list(f'{dialect.separator} \t"\n'.encode()), kind="table")
        ragged = odd & np.logical_or.reduceat(content, rows.ends - sizes + 1)
        if ragged.any():
            row = ragged.argmax()
            raise InputError(_describe_ragged(int(lines[row]), int(rows.widths[row]), dialect))
        text, lines = data[np.repeat(~odd, sizes)].tobytes(), lines[~odd]
    if not text:
        return None
    # polars tells compressed data by its first bytes, which a header of our own keeps from cells.
    header = dialect.separator.join(map(str, range(dialect.width))).encode()
    frame = pl.read_csv(b"%b\n%b" % (header, text), separator=dialect.separator, infer_schema=False)
    return frame, pl.Series(lines)


def _describe_ragged(line: int, width: int, dialect: Dialect) -> str:
    if width > dialect.width:
        mend = f"Put quotes around any cell that holds {dialect.separator!r}, or name every column."
    else:
        mend = "Give it a cell for each column, even an empty one, or remove it if it is no data."
    cells = "1 cell" if width == 1 else f"{width:,} cells"
    return (
        f"Line {line} has {cells}, where the table under the header at line "
        f"{dialect.header_line} has {dialect.width:,}. {mend}"
    )
