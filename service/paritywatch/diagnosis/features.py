"""Columns that describe a person, read as numbers or as categories."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Floats
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.values import Codes, Distinct, Value, match_key
from paritywatch.table import Table

Rows = NDArray[np.intp]
"""Positions in the table."""
Mask = NDArray[np.bool_]

MAX_CATEGORIES = 1000
_NUMBER = r"^[-+<>$€£]?\s*[\d.,' ]*\d(?:[eE][-+]?\d+)?\s*%?$"


@dataclass(frozen=True)
class Numbers:
    column: str
    values: Floats
    """NaN where missing."""

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def standardized(self) -> Floats:
        """In standard deviations from the mean, and still NaN where missing."""
        if self.missing.all():
            return self.values
        # Squares of very large or very small numbers leave the range of floats.
        values = self.values / (np.nanmax(np.abs(self.values)) or 1)
        centered: Floats = values - np.nanmean(values)
        return centered / (float(np.nanstd(values)) or 1)


@dataclass(frozen=True)
class Categories:
    column: str
    names: tuple[str, ...]
    """The most frequent first."""
    codes: Codes
    """Each row's position in `names`, or -1 where it is missing."""

    @property
    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])


Feature = Numbers | Categories


def read_feature(
    table: Table, column: str, missing_values: Collection[Value], *, holds_codes: bool = False
) -> Feature:
    """Numbers if the column holds more than two different ones, and otherwise categories."""
    if not holds_codes:
        try:
            values = read_known_numbers(table, column, missing_values)
        except InputError as error:
            # One stray word must not turn a measurement into hundreds of categories.
            cells = Distinct.of(table.column(column)).values
            if 2 * cells.str.contains(_NUMBER).sum() > (cells != "").sum():
                raise InputError(
                    f"{error} If it means 'unknown', list it in `missing_values`. If the numbers "
                    f"are codes, list {column!r} in `categorical`."
                ) from None
        else:
            numbers = pl.Series(column, values, nan_to_null=True)
            if numbers.drop_nulls().n_unique() > 2:
                return Numbers(column, values)
            return read_categories(Table(numbers.to_frame()), column, ())
    return read_categories(table, column, missing_values)


def read_categories(table: Table, column: str, missing_values: Collection[Value]) -> Categories:
    distinct = Distinct.of(table.column(column))
    if len(distinct.values) > MAX_CATEGORIES:
        raise InputError(
            f"Column {column!r} holds {len(distinct.values):,} different values, as an id or a "
            f"date would, and the limit is {MAX_CATEGORIES:,} categories. Leave it out of the "
            "spec, or merge its rare values."
        )
    keys = pl.Series([match_key(value) for value in distinct.values], dtype=pl.String)
    kinds = (
        pl.DataFrame({"key": keys, "name": distinct.values, "rows": distinct.rows()})
        .filter(~pl.col("key").is_in(["", *map(match_key, missing_values)]))
        .sort("rows", "name", descending=[True, False])
        .group_by("key")
        .agg(pl.first("name"), pl.sum("rows"))
        .sort("rows", "key", descending=[True, False])
    )
    order = {key: code for code, key in enumerate(kinds["key"])}
    return Categories(
        column, tuple(kinds["name"]), distinct.recode([order.get(k, -1) for k in keys])
    )


def read_known_numbers(table: Table, column: str, missing_values: Collection[Value]) -> Floats:
    """NaN where a cell is empty or one of `missing_values`."""
    cells = table.column(column)
    if missing_values:
        text = cells.cast(pl.String).str.strip_chars().str.to_lowercase()
        unknown = [match_key(value) for value in missing_values]
        marked = text.str.replace(r"[.,]0{1,2}$", "").is_in(unknown) | text.is_in(unknown)
        cells = cells.clone().scatter(marked.arg_true(), None)
    return read_numbers(replace(table, frame=cells.to_frame()), column)
