"""Columns that say whose row it is."""

from dataclasses import dataclass

import polars as pl

from paritywatch.columns.values import Codes, Distinct
from paritywatch.errors import InputError
from paritywatch.table import Table


@dataclass(frozen=True)
class Ids:
    names: pl.Series
    """Sorted. Ids are trimmed text: 007 is not 7, and ab is not AB."""
    codes: Codes
    """Each row's position in `names`."""


def read_ids(table: Table, name: str) -> Ids:
    """A row without an id is refused: to guess whose it is would misstate the uncertainty."""
    distinct = Distinct.of(table.column(name))
    empty = (distinct.values == "").to_numpy()
    if empty.any():
        raise InputError(
            f"Column {name!r} is empty at {table.locate(distinct.first_row(empty))}. Fill in whose "
            "row it is, or give it an id of its own if that person has no other row."
        )
    codes = distinct.recode(distinct.values.rank("dense").to_numpy() - 1)
    return Ids(distinct.values.unique().sort(), codes)
