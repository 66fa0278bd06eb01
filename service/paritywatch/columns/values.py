"""A column as its distinct values, so that each spelling is interpreted once and not once a row."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError

Codes = NDArray[np.signedinteger[Any]]
Value = str | bool | int | float
"""A cell's value as a spec gives it."""

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_LISTED = 12


@dataclass(frozen=True)
class Distinct:
    values: pl.Series
    """Trimmed text, in no particular order and perhaps with repeats. An empty cell is ''."""
    positions: NDArray[np.integer[Any]]
    """Where each row's value is in `values`."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InputError(f"Column {column.name!r} must hold one word or number in each cell.")
        if column.dtype.is_float():
            column = column.fill_nan(None)
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            values, positions = _distinct_numbers(column)
        else:
            values, positions = _distinct_text(column.cast(pl.String))
        return cls(values.str.strip_chars().fill_null(""), positions)

    def rows(self) -> NDArray[np.intp]:
        """How many rows hold each value."""
        return np.bincount(self.positions, minlength=len(self.values))

    def recode(self, codes: Sequence[int] | NDArray[np.integer[Any]]) -> Codes:
        """Each row's code, given each value's, in the narrowest signed type."""
        lookup = np.asarray(codes, dtype=np.int64)
        return lookup.astype(code_type(lookup.max(initial=0) + 1)).take(self.positions)

    def first_row(self, marked: Sequence[bool] | NDArray[np.bool_]) -> int:
        """The first row whose value is marked."""
        return int(np.asarray(marked)[self.positions].argmax())


def code_type(size: int) -> np.dtype[np.signedinteger[Any]]:
    """The narrowest type that holds -1 to `size`."""
    return np.min_scalar_type(-int(size) - 1)


def _distinct_text(column: pl.Series) -> tuple[pl.Series, NDArray[np.integer[Any]]]:
    # Private categories: the default ones are shared with every other column in the process.
    categories = pl.Categories.random()
    coded = column.fill_null("").cast(pl.Categorical(categories))
    return categories.to_series(), coded.to_physical().to_numpy()


def _distinct_numbers(column: pl.Series) -> tuple[pl.Series, NDArray[np.integer[Any]]]:
    values = column.unique().sort(nulls_last=True)
    present = values.drop_nulls()
    positions = present.search_sorted(column).to_numpy()
    if column.has_nulls():
        positions = np.where(column.is_null().to_numpy(), len(present), positions)
    text = values.cast(pl.String)
    # pandas holds whole numbers as floats once a cell is missing.
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text, positions


def spelling(value: Value) -> str:
    """The text that a cell with this value would hold."""
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def match_key(value: Value) -> str:
    """Equal for values that differ only in letter case, in how an accent is encoded, or as 1 does
    from 1.0."""
    text = unicodedata.normalize("NFC", spelling(value)).casefold()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def listing(values: Iterable[str]) -> str:
    """Some values, quoted for a message."""
    shown = [repr(value[:40]) for value in sorted(set(values))]
    more = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return ", ".join(shown[:_LISTED]) + more
