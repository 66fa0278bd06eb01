"""Labels, decisions and groups as codes that mean the same in every batch.

A batch can be a single row, so it is checked against what earlier batches have shown.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from paritywatch.arrays import Codes
from paritywatch.errors import InputError
from paritywatch.fairness.inputs import read_audit_groupings
from paritywatch.inputs.groups import read_groups
from paritywatch.inputs.outcomes import read_binary, read_classes
from paritywatch.inputs.strata import read_stratum_column
from paritywatch.inputs.values import Distinct, Value, match_key
from paritywatch.limits import Limits
from paritywatch.monitoring import record_codec
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.monitoring.spec import NAME_LENGTH, DeploymentSpec
from paritywatch.table import Table

TOO_LONG = f"which is longer than {NAME_LENGTH} characters. Shorten it."


@dataclass(frozen=True)
class CategoryCodes:
    """The negative value and the groups that earlier batches have established."""

    negative: Value | None
    groups: KnownGroups


def nulls(table: Table, dtype: type[pl.DataType]) -> pl.Series:
    """Return a column of nulls that is as long as the table."""
    return pl.repeat(None, table.rows, dtype=dtype, eager=True)


def _unless_missing(codes: Codes) -> pl.Series:
    return pl.Series(codes).replace(-1, None)


def code_classes(
    table: Table, spec: DeploymentSpec, known: CategoryCodes, names: list[str | None]
) -> tuple[list[pl.Series], Value | None]:
    """Return a column of codes for each name, and the negative value as it is known afterwards."""
    named, negative = [name for name in names if name is not None], known.negative
    if spec.classes:
        codes = {name: read_classes(table, name, spec.classes) for name in named}
    else:
        codes = dict(zip(named, read_binary(table, named, spec.positive).columns, strict=True))
    if spec.positive is not None:
        for name in named:
            negative = _check_negative(table, name, codes[name] == 0, spec.positive, negative)
    columns = [nulls(table, pl.Int8) if n is None else _unless_missing(codes[n]) for n in names]
    return columns, negative


def _check_negative(
    table: Table, name: str, marked: Codes, positive: Value, negative: Value | None
) -> Value | None:
    """Refuse a second negative value, since a misspelled positive would pass for one."""
    if not marked.any():
        return negative
    found: str = Distinct.of(table.column(name).slice(int(marked.argmax()), 1)).values[0]
    if negative is None:
        return found
    try:
        read_binary(Table.of({name: [positive, negative, found]}), [name], positive)
    except InputError:
        problem = (
            f"but this deployment's values are {positive!r} and {negative!r}. Correct the cell. "
            f"Or, if {negative!r} was a mistake, PATCH the deployment with the right `negative`."
        )
        table.refuse_cells(name, pl.Series(marked), problem)
    return negative


def code_groups(
    table: Table, spec: DeploymentSpec, known: KnownGroups, limits: Limits
) -> tuple[list[pl.Series], KnownGroups]:
    """Return each grouped column as positions in its list of groups, and the updated lists."""
    columns, grown = [], {}
    for name in spec.grouped_columns():
        groups = read_groups(
            table,
            name,
            missing_values=spec.missing_values,
            bins=spec.bins_for(name) or [],
            limits=limits,
            limit="strata" if name in spec.strata else "groups",
        )
        too_long = np.array([*(len(group) > NAME_LENGTH for group in groups.names), False])
        table.refuse_cells(name, pl.Series(too_long[groups.codes]), TOO_LONG)
        spelled = list(known.get(name, []))
        place_of = {match_key(g): place for place, g in enumerate(spelled) if g is not None}
        for group in groups.names:
            if place_of.setdefault(match_key(group), len(spelled)) == len(spelled):
                spelled.append(group)
        places = [place_of[match_key(group)] for group in groups.names]
        columns.append(_unless_missing(np.array([*places, -1])[groups.codes]))
        grown[name] = spelled
    if grown != known:
        _check_auditable(spec, grown, limits)
    return columns, grown


def _check_auditable(spec: DeploymentSpec, groups: KnownGroups, limits: Limits) -> None:
    """Refuse groups that an audit of a window with all of them would refuse."""
    rows = 2 * max(map(len, groups.values()))
    members = {
        name: record_codec.group_cells(spec, name, names).extend_constant(None, rows - len(names))
        for name, names in groups.items()
    }
    plain = spec.model_copy(update={"missing_values": []})
    try:
        table = Table.of(members)
        read_audit_groupings(table, plain, allow_absent=True, limits=limits)
        for column in spec.strata:
            read_stratum_column(table, column, plain, limits)
    except InputError as error:
        raise InputError(f"{error} That counts this batch with all earlier ones.") from None
