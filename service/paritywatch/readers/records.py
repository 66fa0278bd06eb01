"""A JSON list of records, or JSON Lines, parsed a run of whole records at a time.

Numbers keep their spelling, as in CSV, so a long id loses no digit and no run decides a type.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.frames import Locate, column_key, frame_of_records
from paritywatch.limits import Limits
from paritywatch.readers.batches import Batches, trimmed
from paritywatch.readers.text import NEWLINE, QUOTE, Positions, find, unquoted
from paritywatch.table import Table

# JSON under a comment or a code fence is known for JSON, so that its refusal names the cause.
_START = re.compile(rb'\s*+(?:(?://|#|```).*+\s*+)*+(?:\[\s*+[\[\]{]|\{\s*+["\'}])')
_SHAPE = 'Write a list of flat records, like [{"label": 1}], or one such record on each line.'
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda word: None if word == "NaN" else word
)


@dataclass(frozen=True)
class _Run:
    records: list[Any]
    lines: Positions
    keys: Positions
    """How many each record spells out. The parser keeps only the last of two that are equal."""


def is_json(start: bytes) -> bool:
    return _START.match(start) is not None


def read_records(blocks: Iterator[bytes], limits: Limits) -> Table:
    batches, all_lines = Batches(limits), []
    names: dict[str, str] = {}
    by_line = None
    for run in _runs(blocks, limits):
        if by_line is None:
            # Where records share a line, its number would not help to find one.
            by_line = bool(np.diff(run.lines).all())

        def locate(row: int, run: _Run = run, by_line: bool = by_line) -> str:
            return f"line {run.lines[row]}" if by_line else f"row {batches.rows + row + 1}"

        frame = _frame(run, limits, locate)
        frame.columns = [names.setdefault(column_key(name), name) for name in frame.columns]
        batches.add(frame)
        all_lines.append(pl.Series(run.lines, dtype=pl.UInt32))
    frame = batches.frame()
    return Table(frame, pl.concat(all_lines), "line") if by_line else Table(frame)


def _frame(run: _Run, limits: Limits, locate: Locate) -> pl.DataFrame:
    frame = frame_of_records(run.records, limits, locate)
    repeats = run.keys != np.fromiter(map(len, run.records), np.intp)
    if repeats.any():
        raise InputError(
            f"The record at {locate(int(repeats.argmax()))} has a key twice. Keep one."
        )
    return trimmed(frame.cast(pl.String)) if frame.width else frame


def _runs(blocks: Iterator[bytes], limits: Limits) -> Iterator[_Run]:
    first = next(blocks)
    listed = first.lstrip().startswith(b"[")
    # Each run of a list is parsed as if a record came before it, so the first needs a comma too.
    first = first.replace(b"[", b",", 1) if listed else first
    rest, line, empty = b"", 1, True
    for block in chain([first], blocks):
        text = rest + block
        starts, ends, colons = _outline(text, line, limits)
        if len(ends):
            whole, text = text[: ends[-1]], text[ends[-1] :]
            breaks = find(whole, NEWLINE)
            if not listed:
                commas = np.concatenate([[0], ends[:-1]])
                whole = np.insert(np.frombuffer(whole, np.uint8), commas, ord(",")).tobytes()
            records = _parse(b"[{}%b]" % whole, line)[1:]
            if len(records) != len(ends):
                raise InputError(f"The list holds a value that is no record. {_SHAPE}")
            keys = np.diff(colons.searchsorted(ends), prepend=0)
            yield _Run(records, line + breaks.searchsorted(starts[: len(ends)]), keys)
            line, empty = line + len(breaks), False
        rest = text
        what = f"The record at or after line {line} has {{}} bytes"
        limits.enforce("row_bytes", len(rest), what, _SHAPE)
    if empty and rest.translate(None, b" \t\n") == b",]":
        return
    ending = (b"[{}" if listed else b"") + rest.rstrip()
    if ending and _parse(ending, line) != [{}]:
        raise InputError(f"The file ends in a value that is no record. {_SHAPE}")


def _outline(text: bytes, line: int, limits: Limits) -> tuple[Positions, Positions, Positions]:
    """Where records start and end, and the colons that are not inside strings."""
    plain = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    quotes = find(plain, QUOTE)
    # In ASCII, a square bracket is a curly one without the bit 0x20.
    curly = np.frombuffer(plain, np.uint8) | 0x20
    brackets = unquoted(np.flatnonzero((curly == ord("{")) | (curly == ord("}"))), quotes)
    opens = curly[brackets] == ord("{")
    depth = np.where(opens, 1, -1).cumsum()
    if len(depth):
        deepest = line + text.count(NEWLINE, 0, brackets[depth.argmax()])
        what = f"The JSON at line {deepest} is nested {{}} levels deep"
        limits.enforce("json_depth", int(depth.max()), what, _SHAPE)
    # Nothing past the bracket that closes the list is a record.
    inside = np.minimum.accumulate(depth) >= 0
    starts, ends = (brackets[inside & marked] for marked in (opens & (depth == 1), depth == 0))
    return starts, ends + 1, unquoted(find(plain, ord(":")), quotes)


def _parse(text: bytes, line: int) -> Any:
    try:
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(
            f"The JSON is not valid at line {line + error.lineno - 1}: {cause[0].lower()}"
            f"{cause[1:]}. {_SHAPE}"
        ) from None
