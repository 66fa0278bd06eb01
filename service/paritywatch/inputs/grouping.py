"""This module reads the groups and the reference of each sensitive column and intersection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from paritywatch.arrays import Mask, code_type
from paritywatch.errors import InputError
from paritywatch.inputs.groups import Groups, choose_reference, drop_empty, read_groups
from paritywatch.inputs.roles import CROSS, ColumnRoles
from paritywatch.inputs.values import Value, spelling
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.table import Table


@dataclass(frozen=True)
class Grouping:
    """A grouping holds the groups of one sensitive column, or of the intersection of several."""

    columns: tuple[str, ...]
    groups: Groups
    reference: int | None
    """This is the reference's position in `groups.names`. It is None only if there are none."""

    @property
    def name(self) -> str:
        """This is the column's name or, for an intersection, the columns' names joined."""
        return CROSS.join(self.columns)


def read_groupings(
    table: Table,
    spec: ColumnRoles,
    kept: slice | Mask = slice(None),
    *,
    intersections: bool = False,
    classes: int = 1,
    allow_absent: bool = False,
    skip_single: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> tuple[Grouping, ...]:
    """Read the `kept` rows' groups in each sensitive column, and last in their intersection.

    Groups count toward the limit once for each of `classes`. With `allow_absent`, a single group
    or an absent reference is no error. With `skip_single`, a column of one group is left out if
    another has several.
    """
    read = {c: _kept_groups(table, c, spec, kept, allow_absent, limits) for c in spec.sensitive}
    if skip_single and not allow_absent:
        read = {column: groups for column, groups in read.items() if len(groups.names) != 1} or read
    groupings = []
    for column, groups in read.items():
        named = spec.reference_for(column)
        if allow_absent:
            groupings.append(_allowing_absence((column,), groups, named))
        else:
            groupings.append(Grouping((column,), groups, choose_reference(groups, column, named)))

    sizes = [len(grouping.groups.names) for grouping in groupings]
    crossed = intersections and len(sizes) > 1
    cells = sum(sizes) + (math.prod(sizes) if crossed else 0)
    limits.enforce(
        "audit_groups",
        cells * classes,
        "This audit would have {} groups" + (", counting each class" if classes > 1 else ""),
        "Audit fewer columns at once, merge rare groups or leave out `intersections`.",
    )
    if crossed:
        groupings.append(_intersection(groupings, spec, allow_absent=allow_absent))
    return tuple(groupings)


def references_of(groupings: Sequence[Grouping]) -> dict[str, Value]:
    """Name the references as a spec would, to get the same groupings again."""
    named: dict[str, Value] = {}
    for grouping in groupings:
        if grouping.reference is not None:
            reference = grouping.groups.names[grouping.reference]
            implied = CROSS.join(str(named.get(column)) for column in grouping.columns)
            if len(grouping.columns) == 1 or reference != implied:
                named[grouping.name] = reference
    return named


def _kept_groups(
    table: Table,
    column: str,
    spec: ColumnRoles,
    kept: slice | Mask,
    allow_absent: bool,
    limits: Limits,
) -> Groups:
    bins, missing = spec.bins_for(column), spec.missing_values
    everywhere = read_groups(table, column, missing_values=missing, bins=bins, limits=limits)
    if isinstance(kept, slice):
        return everywhere
    groups = drop_empty(replace(everywhere, codes=everywhere.codes[kept]))
    if everywhere.names and not groups.names and not allow_absent:
        fix = "Fill it in on the other rows too."
        if spec.subject is None:
            fix = (
                "If it is recorded once for each person, as at a baseline visit, name the column "
                "of their ids as `subject`, and it is carried to their other rows."
            )
        raise InputError(f"Column {column!r} has a group only in rows without a prediction. {fix}")
    return groups


def _allowing_absence(columns: tuple[str, ...], groups: Groups, named: Value | None) -> Grouping:
    """Make a grouping in which an absent reference becomes a group without rows."""
    if named is None:
        return Grouping(columns, groups, int(groups.rows().argmax()) if groups.names else None)
    if groups.find(named) is None:
        groups = replace(groups, names=(*groups.names, spelling(named)))
    return Grouping(columns, groups, groups.find(named))


def _intersection(axes: Sequence[Grouping], spec: ColumnRoles, *, allow_absent: bool) -> Grouping:
    """Make a group of every combination, even an empty one.

    Unless the spec names the reference, it is the largest combination that agrees with the columns'
    named references. If those are all empty it is the largest of all, except where references must
    stay fixed (`allow_absent`).
    """
    columns = tuple(axis.columns[0] for axis in axes)
    names = tuple(CROSS.join(cell) for cell in product(*(axis.groups.names for axis in axes)))
    shape = [len(axis.groups.names) for axis in axes]
    codes = np.zeros(
        len(axes[0].groups.codes), code_type(math.prod(max(size, 1) for size in shape))
    )
    unknown = np.zeros(len(codes), bool)
    for axis in axes:
        codes *= len(axis.groups.names)
        codes += axis.groups.codes
        unknown |= axis.groups.codes < 0
    codes[unknown] = -1
    groups = Groups(names, codes)
    if (named := spec.reference_for(CROSS.join(columns))) is not None:
        if allow_absent:
            return _allowing_absence(columns, groups, named)
        occupied = drop_empty(groups)
        chosen = occupied.names[choose_reference(occupied, CROSS.join(columns), named)]
        return Grouping(columns, groups, names.index(chosen))
    if not names:
        return Grouping(columns, groups, None)

    choices = [
        range(len(axis.groups.names)) if spec.reference_for(column) is None else [axis.reference]
        for column, axis in zip(columns, axes, strict=True)
    ]
    eligible = np.ravel_multi_index(tuple(np.array(list(product(*choices))).T), shape)
    rows = groups.rows()
    reference = int(eligible[rows[eligible].argmax()])
    return Grouping(
        columns, groups, reference if rows[reference] or allow_absent else int(rows.argmax())
    )
