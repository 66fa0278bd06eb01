"""This module reads the optional fields of a spec, and validates them against the table."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import polars as pl

from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.errors import InputError
from paritywatch.inputs.features import MAX_CATEGORIES, Categories, Numbers, read_categories
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.times import read_times
from paritywatch.inputs.values import listing, match_key
from paritywatch.stats.partition import Partition
from paritywatch.table import Table, resolve_column

_MICROSECONDS_A_DAY = 86_400e6
_COMPACT_DATES = (1900_01_01, 2100_01_01)


def read_timestamps(table: Table, column: str) -> Numbers:
    """Read times as days since 1970, or plain numbers (years, visits) in their own unit."""
    with suppress(InputError):
        numbers = read_numbers(table, column)
        if ((numbers < _COMPACT_DATES[0]) | (numbers > _COMPACT_DATES[1])).any():
            return Numbers(column, numbers)
    instants = read_times(table, column).dt.epoch("us").cast(pl.Float64)
    return Numbers(column, instants.to_numpy() / _MICROSECONDS_A_DAY)


def read_levels(table: Table, column: str, spec: DiagnosisSpec) -> Categories:
    """Read a column of splits or sources as categories, refusing one that is empty."""
    levels = read_categories(table, column, spec.missing_values, limit=MAX_CATEGORIES)
    if not levels.names:
        raise InputError(f"No row has a value in {column!r}. Fill it in, or leave it unnamed.")
    return levels


def read_counts(table: Table, column: str) -> Numbers:
    """Read a column of counts, refusing negative ones."""
    counts = read_numbers(table, column)
    problem = "and a count cannot be negative. Correct the cell, or leave it empty."
    table.refuse_cells(column, pl.Series(counts < 0), problem)
    return Numbers(column, counts)


def read_target(attribute: Partition, amounts: Mapping[str, float]) -> dict[str, float]:
    """Normalize the target population to shares, under the data's spelling of each group."""
    spelled = {match_key(name): name for name in attribute.names}
    target = {spelled.get(match_key(name), name): amount for name, amount in amounts.items()}
    where = f"`population` for {attribute.column!r}"
    if len(target) < len(amounts):
        raise InputError(f"{where} names a group twice. Letter case does not tell groups apart.")
    if absent := [name for name in attribute.names if not target.get(name)]:
        raise InputError(
            f"{where} gives no share to {listing(absent)}, which the data holds. Give every group "
            "a share above 0, or list its value in `missing_values`."
        )
    return {name: amount / sum(target.values()) for name, amount in target.items() if amount}


def read_weights(
    spec: DiagnosisSpec, features: Sequence[str], sensitive: Collection[str]
) -> dict[str, float]:
    """Return the features' weights in the distance, which sum to 1.

    A sensitive column has none unless the user gives it one, since it must not excuse a gap.
    """
    weights = {column: float(column not in sensitive) for column in features}
    weights |= {resolve_column(name, features): w for name, w in spec.feature_weights.items()}
    if spec.feature_weights and not any(weights.values()):
        raise InputError(
            "`feature_weights` leaves no feature a weight above 0. Raise at least one."
        )
    total = sum(weights.values())
    return {column: weight / total for column, weight in weights.items() if weight}
