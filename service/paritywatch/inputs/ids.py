"""This module reads columns of ids, such as the subject that each row belongs to."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from paritywatch.arrays import Codes
from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text
from paritywatch.inputs.roles import ColumnRoles
from paritywatch.inputs.values import Distinct
from paritywatch.table import Table, resolve_column

ROUNDED = r"^\d([.,]\d+)?[eE]\+\d+$"
_ZERO_DECIMALS = r"^(-?\d+)\.0+$"
"""pandas writes the id 7 as 7.0 once a cell of its column is empty."""
_IF_MISSING = "but needs an id. Fill it in, or make up a new one if that person has no other row."
IF_ROUNDED = (
    "a long number that was rounded, so that different people can share it. Export the ids "
    "again as text."
)


@dataclass(frozen=True)
class Ids:
    """A column of ids is held as the distinct ids and each row's position among them."""

    names: pl.Series
    """The ids are sorted, trimmed text: 007 is not 7, and ab is not AB."""
    codes: Codes
    """Each row has its position in `names` here."""


def without_decimals(ids: pl.Series) -> pl.Series:
    """Write each id such as 7.0 as 7, and leave the others as they are."""
    if not ids.str.contains(".", literal=True).any():
        return ids
    return ids.str.replace(_ZERO_DECIMALS, "${1}")


def read_subjects(table: Table, roles: ColumnRoles) -> Ids | None:
    """Read the subject column, if one is named."""
    if roles.subject is None:
        return None
    subject = resolve_column(roles.subject, table.columns)
    if subject in (resolve_column(name, table.columns) for name in roles.sensitive):
        raise InputError(
            f"Column {subject!r} is both `subject` and `sensitive`, so each group would be one "
            "person. Name the column of people's ids as `subject`, or leave it out."
        )
    return read_ids(table, roles.subject)


def read_ids(table: Table, name: str) -> Ids:
    """Read a column of ids. A missing one is refused, as a guess would misstate the uncertainty."""
    distinct = Distinct.of(table.column(name))
    ids = distinct.values
    if ids.str.contains("[^ -~]").any():
        ids = ids.str.normalize("NFC").str.replace_all(r"\s", " ")
    missing, rounded = filled_text(ids).is_null(), ids.str.contains(ROUNDED)
    for marked, problem in (missing, _IF_MISSING), (rounded, IF_ROUNDED):
        if marked.any():
            table.refuse_cells(name, marked.gather(distinct.positions), problem)
    codes = ids.rank("dense").to_numpy() - 1
    examples = np.empty(len(codes) and codes.max() + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    return Ids(ids.gather(examples), distinct.recode(codes))
