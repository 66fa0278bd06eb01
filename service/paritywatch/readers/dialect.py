"""What the start of a text file shows: its separator, its header and its decimal mark."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from paritywatch.columns.numbers import decimal_marks
from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.header import SAMPLE_ROWS, Cells, find_header, usual_width
from paritywatch.readers.quoting import cell_pattern

# Where two fit as well, the first wins: cells hold commas far more often than the others.
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\n', re.IGNORECASE)
_SAMPLE_CELLS = 50_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Cells
    header_line: int
    body: int
    """The character at which the rows under the header start."""
    width: int
    """Cells in a row. Either the header or the rows may end in separators that the other lacks."""
    fit: int
    """How well the first rows bear this separator out."""


def find_dialect(start: str, limits: Limits) -> Dialect:
    declared = _DECLARED.match(start)
    separators, offset = (declared[1], declared.end()) if declared else (_SEPARATORS, 0)
    readings = [_reading(start, offset, separator, limits) for separator in separators]
    found = [reading for reading in readings if reading]
    if len(found) < len(readings):
        raise InputError("The file has no rows. Give it a header, and a row for each case.")
    best = max(found, key=lambda reading: reading.fit)
    if best.fit > 0:
        return best
    # The file has one column, or ragged rows. Its header decides, and failing that the comma.
    return max(reversed(found), key=lambda reading: (-reading.header_line, len(reading.header)))


def decimal_mark(frame: pl.DataFrame, separator: str) -> Literal[".", ",", ""]:
    """Programs that write decimal commas separate cells with something else."""
    if separator == ",":
        return "."
    first = frame.head(_SAMPLE_CELLS // frame.width + 1)
    marks = decimal_marks(pl.concat([column.cast(pl.String) for column in first]).drop_nulls())
    return "." if marks == {"."} else "," if marks == {","} else ""


def _reading(start: str, offset: int, separator: str, limits: Limits) -> Dialect | None:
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
    return Dialect(separator, header, start.count("\n", 0, begins) + 1, ends, width, fit)


def _first_rows(
    start: str, offset: int, separator: str, limits: Limits
) -> tuple[list[Cells], list[tuple[int, int]]]:
    """Rows that are not empty, and where each begins and ends."""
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
