"""This module finds a column's distinct values, so that each spelling is interpreted only once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BeforeValidator

from paritywatch.arrays import Codes, code_type
from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.series import is_coded


def _from_numpy(value: object) -> object:
    """Unwrap a NumPy scalar, which a column's `unique()` gives and pydantic takes for a float."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


Positions = NDArray[np.integer[Any]]
Value = Annotated[str | bool | int | float, BeforeValidator(_from_numpy)]
"""A spec gives a cell's value as one of these."""
MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null")
"""These mean that a label, a number, a time or an id is missing."""

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_DECIMAL = re.compile(r"(-?\d+)(?:\.|,(?!\d{3}$))(\d+)")
"""This leaves out 1,000, whose comma may well mark thousands."""
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e[-+]\d\d?")
_PLAIN_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt32, pl.UInt16, pl.UInt8)
_BITS = {"true": "1", "false": "0"}
_LISTED = 12
_SAMPLED = 1000
_FEW = 8


@dataclass(frozen=True)
class Distinct:
    """These are a column's distinct values, and which of them each row holds."""

    values: pl.Series
    """These are trimmed text, in no order and perhaps with repeats. An empty cell is ''."""
    positions: Positions
    """Each row has the position of its value in `values` here."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """Find a column's distinct values, by the fastest way for its type."""
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InputError(f"Column {column.name!r} must hold one word or number in each cell.")
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return cls(*(_distinct_codes(column) or _distinct_numbers(column)))
        if is_coded(column):
            values, positions = _distinct_categories(column)
        else:
            text = column.cast(pl.String)
            text = text.fill_null("") if text.has_nulls() else text
            values, positions = _distinct_words(text) or _distinct_text(text)
        return cls(values.str.strip_chars(), positions)

    @classmethod
    def of_values(cls, values: Sequence[Value]) -> Self:
        """Treat a spec's values as a column, in their order."""
        return cls(pl.Series(map(spelling, values), dtype=pl.String), np.arange(len(values)))

    def find(self, wanted: Sequence[Value]) -> NDArray[np.intp]:
        """Return each value's position in `wanted`, or -1, comparing them by `value_key`."""
        order = {value_key(value): position for position, value in enumerate(wanted)}
        # Of a million scores, only those that equal a wanted number are worth a closer look.
        numbers = _as_numbers(self.values)
        targets = _as_numbers(pl.Series(list(order), dtype=pl.String)).drop_nulls()
        rows = numbers.is_in(targets.implode()).fill_null(True).arg_true()
        found = np.full(len(self.values), -1, np.intp)
        found[rows] = [order.get(value_key(value), -1) for value in self.values[rows]]
        return found

    def rows(self) -> NDArray[np.intp]:
        """Count the rows that hold each value."""
        return np.bincount(self.positions, minlength=len(self.values))

    def recode(self, codes: Sequence[int] | NDArray[np.integer[Any]]) -> Codes:
        """Give each row the code of its value, in the narrowest signed type."""
        lookup = np.asarray(codes, dtype=np.int64)
        return lookup.astype(code_type(lookup.max(initial=0) + 1)).take(self.positions)

    def first_row(self, marked: Sequence[bool] | NDArray[np.bool_]) -> int:
        """Return the first row whose value is marked."""
        return int(np.asarray(marked)[self.positions].argmax())


def _as_numbers(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _distinct_text(column: pl.Series) -> tuple[pl.Series, Positions]:
    # Private categories: the default ones are shared with every other column in the process.
    categories = pl.Categories.random()
    coded = column.cast(pl.Categorical(categories))
    return categories.to_series(), coded.to_physical().to_numpy()


def _distinct_words(column: pl.Series) -> tuple[pl.Series, Positions] | None:
    """For a long column with few values, a comparison for each is faster than hashing each row."""
    if len(column) < 50 * _SAMPLED:
        return None
    values = column.gather_every(len(column) // _SAMPLED).unique()
    if len(values) > _FEW:
        return None
    positions, matched = np.zeros(len(column), np.uint8), 0
    for position, value in enumerate(values):
        equal = column == value
        matched += int(equal.sum())
        if position:
            positions += equal.to_numpy() * np.uint8(position)
    return (values, positions) if matched == len(column) else None


def _distinct_categories(column: pl.Series) -> tuple[pl.Series, Positions]:
    """This keeps only the values that occur: the dictionary may be shared with other columns."""
    values = column.unique()
    empty = int(values.drop_nulls().to_physical().to_numpy().max(initial=0)) + 1
    known, codes = (each.to_physical().fill_null(empty).to_numpy() for each in (values, column))
    positions = np.zeros(empty + 1, code_type(len(values)))
    positions[known] = np.arange(len(values))
    return values.cast(pl.String).fill_null(""), positions[codes]


def _distinct_codes(column: pl.Series) -> tuple[pl.Series, Positions] | None:
    """Whole numbers that lie close together, as labels and codes do, need no search."""
    if column.is_empty() or column.has_nulls() or column.dtype not in _PLAIN_INTEGERS:
        return None
    numbers = column.to_numpy()
    lowest, highest = int(numbers.min()), int(numbers.max())
    if highest - lowest > len(numbers):
        return None
    offsets = np.subtract(numbers, lowest, dtype=np.int64) if lowest else numbers
    occurs = np.zeros(highest - lowest + 1, bool)
    occurs[offsets if len(occurs) > 2 else slice(None)] = True
    values = pl.Series(np.flatnonzero(occurs) + lowest).cast(pl.String)
    return values, offsets if occurs.all() else (np.cumsum(occurs) - 1).take(offsets)


def _distinct_numbers(column: pl.Series) -> tuple[pl.Series, Positions]:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    values = column.unique().sort(nulls_last=True)
    present = values.drop_nulls()
    positions = present.search_sorted(column).to_numpy()
    if column.has_nulls():
        positions = np.where(column.is_null().to_numpy(), len(present), positions)
    text = values.cast(pl.String).fill_null("")
    # pandas holds whole numbers as floats once a cell is missing.
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text, positions


def spelling(value: Value) -> str:
    """Return the text that a cell with this value would hold."""
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def match_key(value: Value) -> str:
    """Return a key that ignores letter case, spaces and Unicode form, and reads 1.0 as 1."""
    text = column_key(spelling(value))
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def value_key(value: Value) -> str:
    """Return a key that also ignores how a number is written, and reads true as 1. 007 is not 7."""
    text = match_key(value).replace("−", "-")
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text):f}"
    return _BITS.get(text) or _without_trailing_zeros(text)


def _without_trailing_zeros(text: str) -> str:
    if (number := _DECIMAL.fullmatch(text)) is None:
        return text
    return f"{number[1]}.{number[2]}".rstrip("0").rstrip(".")


def are_missing(cells: Iterable[str], missing_values: Iterable[Value]) -> list[bool]:
    """Tell which cells are empty or among `missing_values`, however many decimals they have."""
    missing = {"", *(_without_trailing_zeros(match_key(value)) for value in missing_values)}
    return [_without_trailing_zeros(match_key(cell)) in missing for cell in cells]


def one_or_many(values: object) -> object:
    """Read a single name or value as a list of one, before validation."""
    return [values] if isinstance(values, str | int | float | np.generic) else values


def listing(values: Iterable[str]) -> str:
    """Quote some values for a message."""
    shown = [repr(value[:40]) for value in sorted(set(values))]
    more = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return ", ".join(shown[:_LISTED]) + more
