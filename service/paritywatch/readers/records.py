"""This module reads a JSON list of records, or JSON Lines, a chunk of whole records at a time.

Numbers keep their spelling, as in CSV, so a long id loses no digit and no chunk decides a type.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import column_key, frame_of_records, record_of
from paritywatch.limits import Limits
from paritywatch.readers.batches import Batches, trimmed
from paritywatch.readers.text import NEWLINE, Positions, find, unquoted
from paritywatch.table import Table

# JSON under a comment or a code fence is known for JSON, so that its refusal names the cause.
_START = re.compile(rb'\s*+(?:(?://|#|```).*+\s*+)*+(?:\[\s*+[\[\]{]|\{\s*+["\'}])')
_FORMAT_HINT = 'Write a list of flat records, like [{"label": 1}], or one such record on each line.'
_FROM_PANDAS = "From pandas, write `to_json(orient='records')`."
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: None if word == "NaN" else word,
    object_pairs_hook=record_of,
)


@dataclass(frozen=True)
class _Chunk:
    records: list[Any]
    lines: Positions


def is_json(start: bytes) -> bool:
    """Tell whether a file's first bytes look like JSON."""
    return _START.match(start) is not None


def read_records(blocks: Iterator[bytes], limits: Limits) -> Table:
    """Read blocks of UTF-8 JSON as a table of text."""
    batches, all_lines = Batches(limits), []
    names: dict[str, str] = {}
    by_line = None
    for chunk in _chunks(blocks, limits):
        if by_line is None:
            # Where records share a line, its number would not help to find one.
            by_line = bool(np.diff(chunk.lines).all())

        def locate(row: int, chunk: _Chunk = chunk, by_line: bool = by_line) -> str:
            return f"line {chunk.lines[row]}" if by_line else f"row {batches.rows + row + 1}"

        frame, unreadable = frame_of_records(chunk.records, limits, locate)
        frame.columns = [names.setdefault(column_key(name), name) for name in frame.columns]
        unreadable = {names[column_key(name)]: why for name, why in unreadable.items()}
        text = trimmed(frame.cast(pl.String)) if frame.width else frame
        batches.add(Table(text, unreadable=unreadable))
        all_lines.append(pl.Series(chunk.lines, dtype=pl.UInt32))
    table = batches.table()
    if table.rows == 1 and len(table.unreadable) == len(table.columns):
        raise InputError(
            "The file is one object that holds whole columns or all the rows, as pandas' `to_json` "
            f"writes by default. {_FORMAT_HINT} {_FROM_PANDAS}"
        )
    return replace(table, lines=pl.concat(all_lines), unit="line") if by_line else table


def _chunks(blocks: Iterator[bytes], limits: Limits) -> Iterator[_Chunk]:
    first = next(blocks)
    listed = first.lstrip().startswith(b"[")
    # Each chunk of a list is parsed as if a record came before it, so the first needs a comma too.
    first = first.replace(b"[", b",", 1) if listed else first
    rest, line, empty = b"", 1, True
    for block in chain([first], blocks):
        text = rest + block
        starts, ends = _find_records(text, line, limits)
        if len(ends):
            whole, text = text[: ends[-1]], text[ends[-1] :]
            breaks = find(whole, NEWLINE)
            if not listed:
                commas = np.concatenate([[0], ends[:-1]])
                whole = np.insert(np.frombuffer(whole, np.uint8), commas, ord(",")).tobytes()
            records = _parse(b"[{}%b]" % whole, line)[1:]
            if len(records) != len(ends):
                raise InputError(f"The list holds a value that is not a record. {_FORMAT_HINT}")
            yield _Chunk(records, line + breaks.searchsorted(starts[: len(ends)]))
            line, empty = line + len(breaks), False
        rest = text
        what = f"The record at or after line {line} has {{}} bytes"
        limits.enforce("row_bytes", len(rest), what, f"{_FORMAT_HINT} {_FROM_PANDAS}")
    if empty and rest.translate(None, b" \t\n") == b",]":
        return
    ending = (b"[{}" if listed else b"") + rest.rstrip()
    if ending and _parse(ending, line) != [{}]:
        raise InputError(f"The file ends in a value that is not a record. {_FORMAT_HINT}")


def _find_records(text: bytes, line: int, limits: Limits) -> tuple[Positions, Positions]:
    """Return where records start and end."""
    plain = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    # In ASCII, a square bracket is a curly one without the bit 0x20.
    curly = np.frombuffer(plain, np.uint8) | 0x20
    brackets = unquoted(np.flatnonzero((curly == ord("{")) | (curly == ord("}"))), plain)
    opens = curly[brackets] == ord("{")
    depth = np.where(opens, 1, -1).cumsum()
    if len(depth):
        deepest = line + text.count(NEWLINE, 0, brackets[depth.argmax()])
        what = f"The JSON at line {deepest} is nested {{}} levels deep"
        limits.enforce("json_depth", int(depth.max()), what, _FORMAT_HINT)
    # Nothing past the bracket that closes the list is a record.
    inside = np.minimum.accumulate(depth) >= 0
    starts, ends = (brackets[inside & marked] for marked in (opens & (depth == 1), depth == 0))
    return starts, ends + 1


def _parse(text: bytes, line: int) -> Any:
    try:
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(
            f"The JSON is not valid at line {line + error.lineno - 1}: {cause[0].lower()}"
            f"{cause[1:]}. JSON has no comments, code fences or trailing commas. {_FORMAT_HINT}"
        ) from None
