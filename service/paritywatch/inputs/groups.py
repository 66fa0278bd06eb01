"""Sensitive columns: which group each row belongs to."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.values import Codes, Distinct, Value, code_type, listing, match_key
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.table import Table

_SPELLINGS_OF_A_GROUP = 20
_MERGE = "Put numbers into ranges with `bins`, or merge the rare groups."
_FEW = 20
"""Up to here, a pass over the rows for each group is faster than one pass that counts all."""
_NUMERIC_CODES = {str(code) for code in range(21)}


@dataclass(frozen=True)
class Groups:
    names: tuple[str, ...]
    """Those that occur, sorted; bins are in rising order."""
    codes: Codes
    """Each row's position in `names`, or -1 where its group is unknown."""
    merged: tuple[tuple[str, ...], ...] = ()
    """The spellings of each group that had several."""

    def find(self, name: Value) -> int | None:
        """The position of the group with that name, whatever its letter case."""
        keys = [match_key(known) for known in self.names]
        return keys.index(match_key(name)) if match_key(name) in keys else None

    def rows(self) -> Codes:
        """How many rows each group has."""
        if len(self.names) <= _FEW:
            counts = [np.count_nonzero(self.codes == code) for code in range(len(self.names))]
            return np.array(counts, np.intp)
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def read_groups(
    table: Table,
    name: str,
    *,
    missing_values: Collection[Value] = (),
    bins: Sequence[float] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Groups:
    """Only an empty cell or one of `missing_values` is unknown, since 'NA' may be a real group.

    Each of `bins` starts a new group. Empty `bins` keep every number as a group of its own.
    """
    unknown = {"", *map(match_key, missing_values)}
    too_many = f"Column {_as_literal(name)} makes {{}} groups"
    if bins:
        limits.enforce("groups", len(bins) + 1, too_many, "Give fewer `bins`.")
        return _binned(_blank(table, name, unknown), name, bins)
    distinct = Distinct.of(table.coded(name))
    # Before each spelling is looked at, which for a column of ids would take long.
    limits.enforce("groups", len(distinct.values) // _SPELLINGS_OF_A_GROUP, too_many, _MERGE)
    groups = _named(distinct, unknown)
    limits.enforce("groups", len(groups.names), too_many, _MERGE)
    if bins is None and _are_measurements(groups.names, table.rows):
        raise InputError(
            f"Column {name!r} holds {len(groups.names)} different numbers, and each would be a "
            f'group. Put them into ranges with `bins`, as in {{"{name}": [30, 50]}}, or, if they '
            f'are codes for groups, say so with {{"{name}": []}}.'
        )
    return groups


def _named(distinct: Distinct, unknown: set[str]) -> Groups:
    values = [unicodedata.normalize("NFC", " ".join(value.split())) for value in distinct.values]
    keys = [match_key(value) for value in values]
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        if key not in unknown:
            spellings[key].add(value)
    order = {key: code for code, key in enumerate(sorted(spellings))}
    merged = tuple(tuple(sorted(spellings[key])) for key in order if len(spellings[key]) > 1)
    rows: Counter[str] = Counter()
    if merged:
        for value, count in zip(values, distinct.rows().tolist(), strict=True):
            rows[value] += count
    names = tuple(max(sorted(spellings[key]), key=rows.__getitem__) for key in order)
    return Groups(names, distinct.recode([order.get(key, -1) for key in keys]), merged)


def _are_measurements(names: Sequence[str], rows: int) -> bool:
    """Many numbers, or nearly a new one in every row, that are not just the codes 0 to 20."""
    if len(names) <= min(10, max(3, rows // 2)) or _NUMERIC_CODES.issuperset(names):
        return False
    numbers = pl.Series(names).str.replace(",", ".").cast(pl.Float64, strict=False)
    # A stray word, such as 'unknown' or '90+', does not make ages into groups.
    return numbers.null_count() <= len(names) // 5


def _as_literal(name: str) -> str:
    """Quoted, and safe in a format string."""
    return repr(name).replace("{", "{{").replace("}", "}}")


def _blank(table: Table, name: str, unknown: set[str]) -> Table:
    """The table with the column's unknown cells emptied."""
    if unknown == {""}:
        return table
    column = table.column(name)
    distinct = Distinct.of(column)
    marked = distinct.recode([match_key(value) in unknown for value in distinct.values])
    blanked = column.clone().scatter(np.flatnonzero(marked), None)
    return replace(table, frame=table.frame.with_columns(blanked))


def read_against(table: Table, name: str, edges: Sequence[float]) -> NDArray[np.float64]:
    """Numbers that will be compared with `edges`. In single precision 0.7 is 0.69999999, which
    must still reach an edge of 0.7, as it would after a trip through CSV."""
    numbers = read_numbers(table, name)
    if table.coded(name).dtype == pl.Float32:
        for edge, single in zip(
            edges, pl.Series(edges, dtype=pl.Float64).cast(pl.Float32), strict=True
        ):
            numbers = np.where(numbers == single, edge, numbers)
    return numbers


def _binned(table: Table, name: str, edges: Sequence[float]) -> Groups:
    numbers = read_against(table, name, edges)
    marks = [np.format_float_positional(edge, trim="-") for edge in edges]
    names = [
        f"under {marks[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(marks)),
        f"{marks[-1]} and over",
    ]
    codes = np.searchsorted(edges, numbers, side="right").astype(code_type(len(names)))
    codes[np.isnan(numbers)] = -1
    return drop_empty(Groups(tuple(names), codes))


def drop_empty(groups: Groups) -> Groups:
    occupied = groups.rows() > 0
    codes = np.append(np.cumsum(occupied) - 1, -1).astype(groups.codes.dtype)
    names = tuple(name for name, kept in zip(groups.names, occupied, strict=True) if kept)
    return replace(groups, names=names, codes=codes.take(groups.codes))


def choose_reference(groups: Groups, column: str, named: Value | None) -> int:
    """The named group's position or else the largest's, with ties going to the first by name."""
    if len(groups.names) < 2:
        found = f"only the group {listing(groups.names)}" if groups.names else "no group"
        raise InputError(
            f"Column {column!r} holds {found}, so there is nothing to compare. Include rows of "
            "another group, or name another sensitive column."
        )
    if named is None:
        return int(groups.rows().argmax())
    position = groups.find(named)
    if position is None:
        raise InputError(
            f"The reference {named!r} is no group of column {column!r}. Choose one of "
            f"{listing(groups.names)}."
        )
    return position
