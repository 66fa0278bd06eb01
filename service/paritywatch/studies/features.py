"""Feature columns, read as numbers or as categories. Nothing here is fitted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.columns.numbers import read_numbers
from paritywatch.columns.values import Codes, Distinct, Value, match_key
from paritywatch.errors import InputError
from paritywatch.fairness.counts import Floats
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table, resolve_column

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 20
_NUMBER = r"^[-+<>$€£]?\s*[\d.,' ]*\d(?:[eE][-+]?\d+)?\s*%?$"

Rows = NDArray[np.intp]
"""Positions in the table."""


@dataclass(frozen=True)
class Numbers:
    column: str
    values: Floats
    """NaN where missing."""


@dataclass(frozen=True)
class Categories:
    column: str
    names: list[str]
    """As `match_key` spells them, sorted. The missing rows are the category ''."""
    values: Codes
    """Each row's position in `names`."""


Feature = Numbers | Categories


def read_features(table: Table, spec: StudySpec) -> list[Feature]:
    columns = [resolve_column(name, table.columns) for name in spec.features_in(table.columns)]
    if not columns:
        raise InputError("There is no column to learn from. Add some, or name them in `features`.")
    codes = {resolve_column(name, columns) for name in spec.categorical}
    return [_read(table, column, spec.missing_values, column in codes) for column in columns]


def read_numeric(table: Table, column: str, missing_values: Collection[Value]) -> Numbers:
    if missing_values:
        cells = table.column(column)
        distinct = Distinct.of(cells)
        unknown = distinct.recode(_keys(distinct, missing_values) == "")
        blanked = cells.clone().scatter(np.flatnonzero(unknown), None)
        table = replace(table, frame=table.frame.with_columns(blanked))
    return Numbers(column, read_numbers(table, column))


def read_categorical(table: Table, column: str, missing_values: Collection[Value]) -> Categories:
    distinct = Distinct.of(table.column(column))
    names, codes = np.unique(_keys(distinct, missing_values), return_inverse=True)
    return Categories(column, names.tolist(), distinct.recode(codes))


def varies(feature: Feature, rows: Rows) -> bool:
    """Whether these rows differ in the feature, if only by lacking it."""
    values = feature.values[rows]
    return not np.array_equal(values, np.full_like(values, values[0]), equal_nan=True)


def count_inputs(features: Sequence[Feature]) -> int:
    """The most inputs that a network can have. A fold may need fewer."""
    return sum(
        len(each.names) if isinstance(each, Categories) else 1 + int(np.isnan(each.values).any())
        for each in features
    )


def _read(table: Table, column: str, missing: Collection[Value], holds_codes: bool) -> Feature:
    if not holds_codes and table.column(column).dtype != pl.Boolean:
        try:
            return read_numeric(table, column, missing)
        except InputError as error:
            # One stray word must not turn a measurement into hundreds of categories.
            if _mostly_numbers(table.column(column)):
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


def _mostly_numbers(cells: pl.Series) -> bool:
    values = Distinct.of(cells).values
    return 2 * values.str.contains(_NUMBER).sum() > (values != "").sum()


def _keys(distinct: Distinct, missing_values: Collection[Value]) -> NDArray[np.object_]:
    unknown = set(map(match_key, missing_values))
    return np.array(["" if k in unknown else k for k in map(match_key, distinct.values)], object)
