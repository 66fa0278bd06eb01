"""This module reads which group of a sensitive column each row belongs to."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats, code_type
from paritywatch.errors import InputError
from paritywatch.inputs.numbers import read_against
from paritywatch.inputs.values import Distinct, Value, are_missing, listing, match_key
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.table import Table

_SPELLINGS_OF_A_GROUP = 20
_MERGE = "Put numbers into ranges with `bins`, or merge the rare groups."
_FEW = 20
"""Up to here, a pass over the rows for each group is faster than one pass that counts all."""
_NUMERIC_CODES = {str(code) for code in range(21)}


@dataclass(frozen=True)
class Groups:
    """These are the groups of a column, and which of them each row is in."""

    names: tuple[str, ...]
    """The groups that occur are sorted by name, and bins are in ascending order."""
    codes: Codes
    """Each row has its position in `names` here, or -1 where its group is unknown."""
    merged: tuple[tuple[str, ...], ...] = ()
    """These are the spellings of each group that had several."""

    def find(self, name: Value) -> int | None:
        """Return the position of the group with that name, whatever its letter case."""
        keys = [match_key(known) for known in self.names]
        return keys.index(match_key(name)) if match_key(name) in keys else None

    def rows(self) -> Codes:
        """Count each group's rows."""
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
    limit: Literal["groups", "strata"] = "groups",
) -> Groups:
    """Read a sensitive column.

    Only an empty cell or one of `missing_values` is unknown, since 'NA' may be a real group.
    Each of `bins` starts a new group. Empty `bins` keep every number as a group of its own.
    """
    too_many = f"Column {_as_literal(name)} makes {{}} {limit}"
    if bins:
        limits.enforce(limit, len(bins) + 1, too_many, "Give fewer `bins`.")
        return _binned(read_against(table, name, bins, missing_values), bins)
    distinct = Distinct.of(table.coded(name))
    # Before each spelling is looked at, which for a column of ids would take long.
    limits.enforce(limit, len(distinct.values) // _SPELLINGS_OF_A_GROUP, too_many, _MERGE)
    groups = _named(distinct, missing_values)
    limits.enforce(limit, len(groups.names), too_many, _MERGE)
    if bins is None and _are_measurements(groups.names, table.rows):
        raise InputError(
            f"Column {name!r} holds {len(groups.names)} different numbers, and each would be a "
            f'group. Put them into ranges with `bins`, as in {{"{name}": [30, 50]}}, or, if they '
            f'are codes for groups, say so with {{"{name}": []}}.'
        )
    return groups


def _named(distinct: Distinct, missing_values: Collection[Value]) -> Groups:
    values = [unicodedata.normalize("NFC", " ".join(value.split())) for value in distinct.values]
    keys = [match_key(value) for value in values]
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    for key, value, missing in zip(keys, values, are_missing(values, missing_values), strict=True):
        if not missing:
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
    """Tell whether the names are many numbers, or nearly one per row, and not the codes 0 to 20."""
    if len(names) <= min(10, max(3, rows // 2)) or _NUMERIC_CODES.issuperset(names):
        return False
    numbers = pl.Series(names).str.replace(",", ".").cast(pl.Float64, strict=False)
    # A stray word, such as 'unknown' or '90+', does not make ages into groups.
    return numbers.null_count() <= len(names) // 5


def _as_literal(name: str) -> str:
    """Quote a name so that it is safe in a format string."""
    return repr(name).replace("{", "{{").replace("}", "}}")


def _binned(numbers: Floats, edges: Sequence[float]) -> Groups:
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
    """Remove the groups that have no rows."""
    occupied = groups.rows() > 0
    codes = np.append(np.cumsum(occupied) - 1, -1).astype(groups.codes.dtype)
    names = tuple(name for name, kept in zip(groups.names, occupied, strict=True) if kept)
    return replace(groups, names=names, codes=codes.take(groups.codes))


def choose_reference(groups: Groups, column: str, named: Value | None) -> int:
    """Return the named group's position or else the largest's. A tie goes to the first by name."""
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
