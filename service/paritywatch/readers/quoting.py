"""This module splits delimited text into whole rows, each with its line and its number of cells.

polars reads such text quickly, but it fills a short row with nulls, counts no lines, and takes any
quote for the start or the end of a quoted cell. So rows are found and checked here first.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.text import NEWLINE, QUOTE, Positions, find, unquoted

_INSIDE = r'(?:[^"]++|"")*+'
_QUOTE_HINT = 'Close it where the cell ends, and write a quote inside the cell as "".'

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Rows:
    """This is a chunk of whole rows, with the line and the number of cells of each."""

    text: bytes
    """The text is quoted as RFC 4180 says."""
    ends: Positions
    """These are the positions of each row's final line feed."""
    lines: Positions
    widths: Positions
    padded: bool
    """This is false only if no cell needs trimming."""


def cell_pattern(separator: str) -> str:
    """Return a pattern for a quoted cell and any spaces around it. Its group is the content."""
    space = _space(separator)
    return rf'{space}"({_INSIDE})"{space}(?=[{separator}\n])'


def split_rows(
    blocks: Iterable[bytes], separator: str, line: int, limits: Limits
) -> Iterator[Rows]:
    """Yield chunks of whole rows, from blocks of which the first starts at `line`."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = text.rfind(NEWLINE) + 1
        text, rest = text[:end], text[end:]
        quotes = find(text, QUOTE)
        if not _well_quoted(text, quotes, separator):
            text = _requote(text, separator, line)
            quotes = find(text, QUOTE)
        data = np.frombuffer(text, np.uint8)
        marks = np.flatnonzero((data == ord(separator)) | (data == NEWLINE))
        breaks, line_widths = _line_ends(data, marks)
        borders = unquoted(marks, text)
        ends, widths = (
            (breaks, line_widths) if len(borders) == len(marks) else _line_ends(data, borders)
        )
        if len(ends):
            passed = breaks.searchsorted(ends) if len(ends) < len(breaks) else np.arange(len(ends))
            lines = line + np.concatenate([[0], passed + 1])
            padded = _may_hold_spaces(text, separator) and _padded(data, quotes, separator)
            rows = Rows(text[: ends[-1] + 1], ends, lines[:-1], widths, padded)
            if len(ends) < len(breaks):
                whole_lines = line_widths[: passed[-1] + 1]
                _refuse_multiline_quotes(rows, np.diff(lines), whole_lines, separator)
            yield rows
            text, line = text[ends[-1] + 1 :], int(lines[-1])
        rest = text + rest
        what = f"The row at line {line} has {{}} bytes"
        limits.enforce("row_bytes", len(rest), what, "Check that its quotes are closed.")
    if rest:
        raise InputError(f"A quote in the row at line {line} is never closed. {_QUOTE_HINT}")


def _line_ends(data: Bytes, marks: Positions) -> tuple[Positions, Positions]:
    """Return the line feeds among separators and line feeds, and how many cells each one ends."""
    last = np.flatnonzero(data.take(marks) == NEWLINE)
    return marks.take(last), np.diff(last, prepend=-1)


def _may_hold_spaces(text: bytes, separator: str) -> bool:
    """Tell whether any cell may hold white space. A quoted one can, even a line feed."""
    return not text.isascii() or any(
        byte in text for byte in b' \t\v\f\r"' if chr(byte) != separator
    )


def _padded(data: Bytes, quotes: Positions, separator: str) -> bool:
    """Tell whether a cell is an empty quote, or starts or ends in what could be part of a space."""
    spaces = (data <= ord(" ")) | (data > ord("~"))
    if len(quotes):
        inside = np.concatenate([quotes[::2] + 1, quotes[1::2] - 1])
        if (spaces.take(inside) | (data.take(inside) == QUOTE)).any():
            return True
    borders = (data == ord(separator)) | (data == NEWLINE)
    spaces &= ~borders
    return bool(spaces[0] or (spaces[1:] & borders[:-1]).any() or (spaces[:-1] & borders[1:]).any())


def _refuse_multiline_quotes(
    rows: Rows, spans: Positions, line_widths: Positions, separator: str
) -> None:
    """Refuse two stray quotes, such as ditto marks, that make one cell of the rows between them."""
    alike = line_widths == np.repeat(rows.widths, spans)
    whole = np.logical_and.reduceat(alike, spans.cumsum() - spans)
    lone_quote = re.compile(rf'(?m)(^|[{separator}])"([{separator}]|$)'.encode())
    for row in np.flatnonzero(whole & (spans > 1) & (rows.widths > 2)):
        start = rows.ends[row - 1] + 1 if row else 0
        if spans[row] > 2 or lone_quote.search(rows.text[start : rows.ends[row]]):
            raise InputError(
                f"A quote at line {rows.lines[row]} runs on to line "
                f"{rows.lines[row] + spans[row] - 1}, over lines that look like rows of their "
                "own. Remove both quotes, or if it is one cell, save the table as xlsx or Parquet."
            )


def _well_quoted(text: bytes, quotes: Positions, separator: str) -> bool:
    """Tell whether quotes open only at a cell's start and close only at its end, or are doubled."""
    data = np.frombuffer(text, np.uint8)
    border = np.zeros(256, bool)
    border[[ord(separator), NEWLINE, QUOTE]] = True
    # The text ends in a line feed, which also stands before a quote at position 0.
    return all(border.take(data.take(at)).all() for at in (quotes[::2] - 1, quotes[1::2] + 1))


def _requote(text: bytes, separator: str, line: int) -> bytes:
    """Drop spaces around quoted cells, and put quotes around cells like 5'11" that hold one."""
    runs_on = rf'{_space(separator)}"{_INSIDE}\Z'
    bare = rf'([^{separator}\n"]*+"[^{separator}\n]*+)'
    pattern = rf"(?<![^{separator}\n])(?:{cell_pattern(separator)}|{runs_on}|{bare})"

    def requote_cell(match: re.Match[bytes]) -> bytes:
        inside, cell = match.groups()
        if cell is None:
            return match[0] if inside is None else b'"%b"' % inside
        if cell.lstrip().startswith(b'"') and cell.count(QUOTE) % 2:
            place = line + text.count(NEWLINE, 0, match.start())
            raise InputError(f"A quote at line {place} does not enclose its cell. {_QUOTE_HINT}")
        return b'"%b"' % cell.replace(b'"', b'""')

    return re.sub(pattern.encode(), requote_cell, text)


def _space(separator: str) -> str:
    return " *+" if separator == "\t" else r"[ \t]*+"
