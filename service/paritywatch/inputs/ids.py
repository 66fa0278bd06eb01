"""Columns that say whose row it is."""

from dataclasses import dataclass

import polars as pl

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text
from paritywatch.inputs.values import Codes, Distinct
from paritywatch.table import Table

_ROUND = r"^\d([.,]\d+)?[eE]\+\d+$"
_ABSENT = ". Fill in whose row it is, or give it an id of its own if that person has no other row."
_LOST = (
    ", a long number that was rounded, so that different people can share it. Export the ids "
    "again as text."
)


@dataclass(frozen=True)
class Ids:
    names: pl.Series
    """Sorted. Ids are trimmed text: 007 is not 7, and ab is not AB."""
    codes: Codes
    """Each row's position in `names`."""


def read_ids(table: Table, name: str) -> Ids:
    """A row without an id is refused: to guess whose it is would misstate the uncertainty."""
    distinct = Distinct.of(table.column(name))
    ids = distinct.values
    if ids.str.contains("[^ -~]").any():
        ids = ids.str.normalize("NFC").str.replace_all(r"\s", " ")
    for marked, problem in (filled_text(ids).is_null(), _ABSENT), (ids.str.contains(_ROUND), _LOST):
        if marked.any():
            row = distinct.first_row(marked.to_numpy())
            cell = ids[int(distinct.positions[row])]
            state = f"holds {cell[:60]!r}" if cell else "is empty"
            raise InputError(f"Column {name!r} {state} at {table.locate(row)}{problem}")
    return Ids(ids.unique().sort(), distinct.recode(ids.rank("dense").to_numpy() - 1))
