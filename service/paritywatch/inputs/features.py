"""This module reads features as numbers or as categories, alike for studies and diagnoses."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats, Mask, Rows
from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text, read_numbers
from paritywatch.inputs.values import Distinct, Value, are_missing, match_key
from paritywatch.table import Table

MAX_CATEGORIES = 1000
_SPELLINGS_OF_A_CATEGORY = 20
_FIRST_ROWS = 100
_UNIT = r"%|[\p{L}°][\p{L}/]{0,5}[23²³]?\.?"
_NUMBER = rf"^[-+$€£]?\s*[\d.,' ]*\d(?:[eE][-+]?\d+)?\s*(?:{_UNIT})?$"
"""This matches 60 kg, but not 35-39, <18 or 65+, which name ranges."""
_ORDINAL = r"(?i)\d(?:st|nd|rd|th)$"


@dataclass(frozen=True)
class Numbers:
    """This is a numeric feature."""

    column: str
    values: Floats
    """Each row has its number here, or NaN where it is missing."""

    @property
    def missing(self) -> Mask:
        """This marks the rows that have no value."""
        return np.isnan(self.values)

    def take(self, rows: Rows | slice) -> Self:
        """Keep only these rows."""
        return replace(self, values=self.values[rows])

    def standardized(self) -> Floats:
        """Return the values in standard deviations from their mean, still with NaN if missing."""
        if self.missing.all():
            return self.values
        # Squares of very large or very small numbers leave the range of floats.
        values: Floats = self.values / (np.nanmax(np.abs(self.values)) or 1)
        center, spread = np.nanmean(values), np.nanstd(values)
        values -= center
        values /= spread or 1
        return values


@dataclass(frozen=True)
class Categories:
    """This is a categorical feature."""

    column: str
    names: tuple[str, ...]
    """The categories are spelled as most rows spell them, and the most frequent comes first."""
    codes: Codes
    """Each row has its position in `names` here, or -1 where it is missing."""

    @property
    def missing(self) -> Mask:
        """This marks the rows that have no value."""
        return self.codes < 0

    def take(self, rows: Rows | slice) -> Self:
        """Keep only these rows."""
        return replace(self, codes=self.codes[rows])


Feature = Numbers | Categories


def read_feature(
    table: Table,
    column: str,
    missing_values: Collection[Value],
    *,
    categorical: bool = False,
    for_codes: str | None = None,
) -> Feature:
    """Read a column as numbers if it holds nothing else, and otherwise as categories.

    A column of mostly numbers with some other text is refused, because one stray word or a unit
    must not turn a measurement into hundreds of categories. `for_codes` is the advice for a column
    of codes, in a spec that has no `categorical`.
    """
    cells = table.coded(column)
    if not (categorical or cells.dtype == pl.Boolean or _is_words(cells, missing_values)):
        try:
            return Numbers(column, read_numbers(table, column, missing_values))
        except InputError as error:
            if _is_mostly_numbers(cells, missing_values):
                advice = for_codes or f"list {column!r} in `categorical`"
                raise InputError(
                    f"{error} If that value means 'unknown', list it in `missing_values`; if the "
                    f"column holds codes, {advice}."
                ) from None
    return read_categories(table, column, missing_values, limit=MAX_CATEGORIES)


def read_categories(
    table: Table, column: str, missing_values: Collection[Value], *, limit: float = np.inf
) -> Categories:
    """Read a column as at most `limit` categories, whatever the letter case of each cell."""
    distinct = Distinct.of(table.column(column))

    def enforce(count: int, most: float) -> None:
        if count > most:
            raise InputError(
                f"Column {column!r} holds {count:,} different values, as an id or a date would, "
                f"and the limit is {limit:,} categories. Leave it out, or merge "
                "its rare values."
            )

    # Before each spelling is looked at, which for a column of ids would take long.
    enforce(len(distinct.values), limit * _SPELLINGS_OF_A_CATEGORY)
    keys = pl.Series([match_key(value) for value in distinct.values], dtype=pl.String)
    kinds = (
        pl.DataFrame({"key": keys, "name": distinct.values, "rows": distinct.rows()})
        .filter(~pl.Series(are_missing(distinct.values, missing_values), dtype=pl.Boolean))
        .sort("rows", "name", descending=[True, False])
        .group_by("key")
        .agg(pl.first("name"), pl.sum("rows"))
        .sort("rows", "key", descending=[True, False])
    )
    enforce(len(kinds), limit)
    order = {key: code for code, key in enumerate(kinds["key"])}
    codes = distinct.recode([order.get(key, -1) for key in keys])
    return Categories(column, tuple(kinds["name"]), codes)


def _is_words(cells: pl.Series, missing_values: Collection[Value]) -> bool:
    """Recognize most categorical columns by their first rows, to spare parsing every row."""
    first = cells.head(_FIRST_ROWS).cast(pl.String)
    words = Table(first.filter(~first.str.contains(r"\d")).to_frame())
    try:
        read_numbers(words, cells.name, missing_values)
    except InputError:
        return not _is_mostly_numbers(cells, missing_values)
    return False


def _is_mostly_numbers(cells: pl.Series, missing_values: Collection[Value]) -> bool:
    """Tell whether most rows, or most distinct values, are numbers.

    Rows decide for a scale of 0 to 3 with many spellings of 'unknown', and distinct values for a
    measurement that was 'not done' for most people.
    """
    distinct = Distinct.of(cells)
    text = distinct.values
    known = filled_text(text).is_not_null().to_numpy()
    if missing_values:
        known = known & ~np.array(are_missing(text, missing_values))
    numeric = (text.str.contains(_NUMBER) & ~text.str.contains(_ORDINAL)).to_numpy() & known
    rows = distinct.rows()
    return bool(2 * rows[numeric].sum() > rows[known].sum() or 2 * numeric.sum() > known.sum())
