"""Strata: the combinations of values within which groups are compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Mask, code_type
from paritywatch.frames import column_key
from paritywatch.inputs.groups import Groups, read_groups
from paritywatch.inputs.roles import CROSS, ColumnRoles
from paritywatch.limits import Limits
from paritywatch.table import Table

NOT_RECORDED = "not recorded"
_FEWER = "Name fewer columns in `strata`, or put numbers into ranges with `bins`."


def read_stratum_column(table: Table, column: str, spec: ColumnRoles, limits: Limits) -> Groups:
    """Read one column of strata. Unless it has `bins`, each number is a stratum of its own.

    A stratum that is one subject is named by its first row, since a report holds no id.
    """
    strata = read_groups(
        table,
        column,
        missing_values=spec.missing_values,
        bins=spec.bins_for(column) or [],
        limits=limits,
        limit="strata",
    )
    if spec.subject is None or column_key(column) != column_key(spec.subject):
        return strata
    first_rows = dict(zip(*np.unique(strata.codes, return_index=True), strict=True))
    places = (table.locate(first_rows.get(code, 0)) for code in range(len(strata.names)))
    return replace(strata, names=tuple(f"the subject at {place}" for place in places))


def read_strata(
    table: Table, columns: Sequence[str], spec: ColumnRoles, kept: slice | Mask, limits: Limits
) -> Groups:
    """Read the combinations that occur in the `kept` rows. An unknown value is one of its own."""
    first, *others = (read_stratum_column(table, column, spec, limits) for column in columns)
    strata = _crossed(Groups(("",), np.zeros(1, np.int8)), first, kept, limits)
    for column in others:
        strata = _crossed(strata, column, kept, limits)
    return Groups(tuple(name.removeprefix(CROSS) for name in strata.names), strata.codes)


def _crossed(strata: Groups, column: Groups, kept: slice | Mask, limits: Limits) -> Groups:
    values = (*column.names, NOT_RECORDED)
    keys = strata.codes.astype(np.int64) * len(values) + column.codes[kept].astype(np.int64) % len(
        values
    )
    distinct, codes = np.unique(keys, return_inverse=True)
    limits.enforce("strata", len(distinct), "This audit would have {} strata", _FEWER)
    pairs = (divmod(key, len(values)) for key in distinct.tolist())
    names = tuple(f"{strata.names[first]}{CROSS}{values[second]}" for first, second in pairs)
    return Groups(names, codes.astype(code_type(len(names))))
