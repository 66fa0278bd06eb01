"""This module splits delimited text into whole rows, each with its line and its number of cells.

polars reads such text quickly, but it fills a short row with nulls, counts no lines, and takes any
quote for the start or the end of a quoted cell. So rows are found and checked here first.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.text import NEWLINE, QUOTE, Positions, find, unquoted

_INSIDE = r'(?:[^"]++|"")*+'
_QUOTE_HINT = 'Close it where the cell ends, and write a quote inside the cell as "".'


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
        text, end, rest = (rest + block).rpartition(b"\n")
        text += end
        quotes = find(text, QUOTE)
        if not _well_quoted(text, quotes, separator):
            text = _requote(text, separator, line)
            quotes = find(text, QUOTE)
        breaks = find(text, NEWLINE)
        ends = unquoted(breaks, quotes)
        if len(ends):
            marks = find(text, ord(separator))
            separators = unquoted(marks, quotes)
            widths = np.diff(separators.searchsorted(ends), prepend=0) + 1
            passed = breaks.searchsorted(ends) if len(ends) < len(breaks) else np.arange(len(ends))
            lines = line + np.concatenate([[0], passed + 1])
            padded = _may_hold_spaces(text, separator) and _padded(text, separators, ends)
            rows = Rows(text[: ends[-1] + 1], ends, lines[:-1], widths, padded)
            if len(ends) < len(breaks):
                line_widths = np.diff(marks.searchsorted(breaks[: passed[-1] + 1]), prepend=0) + 1
                _refuse_multiline_quotes(rows, np.diff(lines), line_widths, separator)
            yield rows
            text, line = text[ends[-1] + 1 :], int(lines[-1])
        rest = text + rest
        what = f"The row at line {line} has {{}} bytes"
        limits.enforce("row_bytes", len(rest), what, "Check that its quotes are closed.")
    if rest:
        raise InputError(f"A quote in the row at line {line} is never closed. {_QUOTE_HINT}")


def _may_hold_spaces(text: bytes, separator: str) -> bool:
    """Tell whether any cell may hold white space. A quoted one can, even a line feed."""
    return not text.isascii() or any(
        byte in text for byte in b' \t\v\f\r"' if chr(byte) != separator
    )


def _padded(text: bytes, separators: Positions, ends: Positions) -> bool:
    """Tell whether a cell starts or ends in a quote, or in a byte that could belong to a space."""
    data = np.frombuffer(text, np.uint8)
    suspect = (np.arange(256) <= ord(" ")) | (np.arange(256) > ord("~"))
    suspect[[QUOTE, NEWLINE]] = True, False
    suspect[data[separators[:1]]] = False
    edges = [0], separators - 1, separators + 1, ends - 1, ends[:-1] + 1
    return any(suspect[data[edge]].any() for edge in edges)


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
    return bool(border[data[quotes[::2] - 1]].all() and border[data[quotes[1::2] + 1]].all())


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
