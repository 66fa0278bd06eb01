"""This module reads CSV and TSV. Every cell stays text, until a column's role converts it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import decimal_marks
from paritywatch.limits import Limits
from paritywatch.readers.batches import trimmed
from paritywatch.readers.grid import SAMPLE_ROWS, Block, Cells, find_header, read_grid, usual_width
from paritywatch.readers.quoting import Rows, cell_pattern, split_rows
from paritywatch.reporting.format import counted
from paritywatch.table import Table

# Where two fit as well, the first wins: cells hold commas far more often than the others.
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\n', re.IGNORECASE)
_SAMPLE_CELLS = 50_000


@dataclass(frozen=True)
class _Dialect:
    separator: str
    header: Cells
    header_line: int
    body: int
    """The rows under the header start at this character."""
    width: int
    """A row has this many cells. The header or the rows may end in extra separators."""
    fit: int
    """This scores how well the first rows fit the separator."""


def read_delimited(blocks: Iterator[bytes], limits: Limits) -> Table:
    """Read blocks of UTF-8 text as a table, detecting the separator and the header."""
    start = next(blocks).decode()
    if start and "\n" not in start:
        raise InputError("The file's first line is too long for a header. Put each row on a line.")
    dialect = _find_dialect(start, limits)
    limits.enforce_shape(0, dialect.width)
    body = chain([start[dialect.body :].encode()], blocks)
    line = start.count("\n", 0, dialect.body) + 1
    chunks = split_rows(body, dialect.separator, line, limits)
    cells = (block for rows in chunks if (block := _cells(rows, dialect)))
    table = read_grid(dialect.header, dialect.header_line, cells, "line", limits)
    return replace(table, decimal_mark=_decimal_mark(table.frame, dialect.separator))


def _cells(rows: Rows, dialect: _Dialect) -> Block | None:
    text, lines = rows.text, rows.lines
    sizes = np.diff(rows.ends, prepend=-1)
    odd = (rows.widths != dialect.width) | (sizes == 1)
    if odd.any():
        data = np.frombuffer(text, np.uint8)
        content = ~np.isin(data, list(f'{dialect.separator} \t"\n'.encode()), kind="table")
        ragged = odd & np.logical_or.reduceat(content, rows.ends - sizes + 1)
        for row in np.flatnonzero(ragged):
            # A no-break space is no content either.
            if text[rows.ends[row] - sizes[row] + 1 : rows.ends[row]].decode().strip():
                raise InputError(_describe_ragged(int(lines[row]), int(rows.widths[row]), dialect))
        text, lines = data[np.repeat(~odd, sizes)].tobytes(), lines[~odd]
    if not text:
        return None
    # polars tells compressed data by its first bytes, which a header of our own keeps from cells.
    header = dialect.separator.join(map(str, range(dialect.width))).encode()
    frame = pl.read_csv(b"%b\n%b" % (header, text), separator=dialect.separator, infer_schema=False)
    return trimmed(frame) if rows.padded else frame, pl.Series(lines)


def _describe_ragged(line: int, width: int, dialect: _Dialect) -> str:
    if width > dialect.width:
        hint = f"Put quotes around any cell that holds {dialect.separator!r}, or name every column."
    else:
        hint = "Give it a cell for each column, even an empty one, or remove it if it is not data."
    return (
        f"Line {line} has {counted(width, 'cell')}, where the table under the header at line "
        f"{dialect.header_line} has {dialect.width:,}. {hint}"
    )


def _find_dialect(start: str, limits: Limits) -> _Dialect:
    declared = _DECLARED.match(start)
    separators, offset = (declared[1], declared.end()) if declared else (_SEPARATORS, 0)
    dialects = [_try_separator(start, offset, separator, limits) for separator in separators]
    found = [dialect for dialect in dialects if dialect]
    if len(found) < len(dialects):
        raise InputError("The file has no rows. Give it a header, and a row for each case.")
    if fitting := [dialect for dialect in found if dialect.fit > 0]:
        # The wrong separator can make a table of a few late rows, and a title of all the others.
        return max(fitting, key=lambda dialect: dialect.fit - dialect.header_line)
    # The file has one column, or ragged rows. Its header decides, and failing that the comma.
    return max(reversed(found), key=lambda dialect: (-dialect.header_line, len(dialect.header)))


def _decimal_mark(frame: pl.DataFrame, separator: str) -> Literal[".", ",", ""]:
    """Infer the decimal mark. Programs that write decimal commas never separate with commas."""
    if separator == ",":
        return "."
    first = frame.head(_SAMPLE_CELLS // frame.width + 1)
    marks = decimal_marks(pl.concat([column.cast(pl.String) for column in first]).drop_nulls())
    return "." if marks == {"."} else "," if marks == {","} else ""


def _try_separator(start: str, offset: int, separator: str, limits: Limits) -> _Dialect | None:
    rows, spans = _first_rows(start, offset, separator, limits)
    if not rows:
        return None
    index = find_header(rows)
    header, table = rows[index], rows[index:]
    named = max(position for position, name in enumerate(header, 1) if name)
    width = usual_width(table[1:] or table)
    if width < named or any(any(row[len(header) :]) for row in table if len(row) == width):
        width = len(header)
    fitting = 1 + sum(len(row) == width for row in table[1:])
    fit = fitting - 2 * (len(table) - fitting) if len(header) > 1 else 0
    begins, ends = spans[index]
    return _Dialect(separator, header, start.count("\n", 0, begins) + 1, ends, width, fit)


def _first_rows(
    start: str, offset: int, separator: str, limits: Limits
) -> tuple[list[Cells], list[tuple[int, int]]]:
    """Return the first rows that are not empty, and where each begins and ends."""
    empty_rows = re.compile(rf'(?:(?:[^\S\n]|[{separator}]|"")*+\n)*+')
    cell = re.compile(rf"(?:{cell_pattern(separator)}|([^{separator}\n]*+))([{separator}\n])")
    rows: list[Cells] = []
    spans: list[tuple[int, int]] = []
    seen = 0
    while len(rows) < SAMPLE_ROWS and seen < _SAMPLE_CELLS:
        skipped = empty_rows.match(start, offset)
        begins = offset = skipped.end() if skipped else offset
        row: list[str] = []
        while (match := cell.match(start, offset)) and len(row) <= limits.columns:
            inside, bare, after = match.groups()
            row.append((bare if inside is None else inside.replace('""', '"')).strip())
            offset = match.end()
            if after == "\n":
                break
        if any(row):
            rows.append(row)
            spans.append((begins, offset))
        if match is None or len(row) > limits.columns:
            break
        seen += len(row)
    return rows, spans
