"""Feature columns, read as numbers or as categories. Nothing here is fitted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Floats
from paritywatch.inputs.numbers import filled_text, read_numbers
from paritywatch.inputs.values import Codes, Distinct, Value, listing, match_key, spelling
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table, resolve_column

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 20
_UNIT = r"%|[\p{L}°][\p{L}/]{0,5}[23²³]?\.?"
_NUMBER = rf"^[-+$€£]?\s*[\d.,' ]*\d(?:[eE][-+]?\d+)?\s*(?:{_UNIT})?$"
"""Not 35-39, <18 or 65+, which name bands."""
_ORDINAL = r"(?i)\d(?:st|nd|rd|th)$"

Rows = NDArray[np.intp]
"""Positions in the table."""


@dataclass(frozen=True)
class Numbers:
    column: str
    values: Floats
    """NaN where missing."""

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)


@dataclass(frozen=True)
class Categories:
    column: str
    names: list[str]
    """As `match_key` spells them, sorted. The missing rows are the category ''."""
    values: Codes
    """Each row's position in `names`."""

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.array([not name for name in self.names])[self.values]


Feature = Numbers | Categories


def read_features(table: Table, spec: StudySpec) -> list[Feature]:
    columns = [resolve_column(name, table.columns) for name in spec.features_in(table.columns)]
    if not columns:
        raise InputError("There is no column to learn from. Add some, or name them in `features`.")
    codes = {resolve_column(name, table.columns) for name in spec.categorical}
    if strays := codes.difference(columns):
        raise InputError(
            f"`categorical` names {listing(strays)}, which the model does not read. Add that to "
            "`features`, or take it out of `categorical`."
        )
    return [_read(table, column, spec.missing_values, column in codes) for column in columns]


def read_numeric(table: Table, column: str, missing_values: Collection[Value]) -> Numbers:
    if not missing_values:
        return Numbers(column, read_numbers(table, column))
    unknown = pl.Series([spelling(value).lower() for value in missing_values])
    cells = table.column(column)
    text = cells.cast(pl.String).str.strip_chars().str.to_lowercase()
    blanked = cells.clone().scatter(text.is_in(unknown.to_list()).arg_true(), None)
    numbers = read_numbers(replace(table, frame=table.frame.with_columns(blanked)), column)
    # By value too, since a code of -99.9 may have been saved as -99,90.
    codes = unknown.cast(pl.Float64, strict=False).to_numpy()
    return Numbers(column, np.where(np.isin(numbers, codes), np.nan, numbers))


def read_categorical(table: Table, column: str, missing_values: Collection[Value]) -> Categories:
    distinct, unknown = Distinct.of(table.column(column)), set(map(match_key, missing_values))
    keys = ["" if key in unknown else key for key in map(match_key, distinct.values)]
    names, codes = np.unique(np.array(keys, object), return_inverse=True)
    return Categories(column, names.tolist(), distinct.recode(codes))


def varies(feature: Feature, rows: Rows) -> bool:
    """Whether these rows differ in the feature, if only by lacking it."""
    values = feature.values[rows]
    return not np.array_equal(values, np.full_like(values, values[0]), equal_nan=True)


def count_inputs(features: Sequence[Feature]) -> int:
    """The most inputs that a network can have. A fold may need fewer."""
    return sum(
        len(each.names) if isinstance(each, Categories) else 1 + int(each.missing.any())
        for each in features
    )


def _read(table: Table, column: str, missing: Collection[Value], holds_codes: bool) -> Feature:
    if not holds_codes and table.column(column).dtype != pl.Boolean:
        try:
            return read_numeric(table, column, missing)
        except InputError as error:
            # One stray word must not turn a measurement into hundreds of categories.
            if _mostly_numbers(table.column(column), missing):
                raise InputError(
                    f"{error} If that value means 'unknown', list it in `missing_values`; if the "
                    f"column holds codes, list {column!r} in `categorical`."
                ) from None
    feature = read_categorical(table, column, missing)
    most = (
        MAX_CATEGORIES if holds_codes else np.clip(table.rows // 2, _FEW_CATEGORIES, MAX_CATEGORIES)
    )
    if len(feature.names) > most:
        raise InputError(
            f"Column {column!r} holds {len(feature.names):,} different values in {table.rows:,} "
            f"rows, as an id or a date would, and the limit here is {most:,} categories. List the "
            "`features` without it, or merge its rare values."
        )
    return feature


def _mostly_numbers(cells: pl.Series, missing: Collection[Value]) -> bool:
    """By rows, as in a scale of 0 to 3 with many spellings of 'unknown', or else by values, as in
    a measurement that was 'not done' for most people."""
    distinct = Distinct.of(cells)
    text = distinct.values
    unknown = text.str.to_lowercase().is_in([spelling(value).lower() for value in missing])
    known = (filled_text(text).is_not_null() & ~unknown).to_numpy()
    numeric = (text.str.contains(_NUMBER) & ~text.str.contains(_ORDINAL)).to_numpy() & known
    rows = distinct.rows()
    return bool(2 * rows[numeric].sum() > rows[known].sum() or 2 * numeric.sum() > known.sum())
