"""The ways in which an audit divides its rows: by each sensitive column, and by all at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from paritywatch.columns.groups import Groups, choose_reference, drop_empty, read_groups
from paritywatch.columns.values import Value, code_type, spelling
from paritywatch.errors import InputError
from paritywatch.fairness.spec import AuditSpec
from paritywatch.table import Table

MAX_CELLS = 1000
"""Groups in a whole report, counting each once for every class."""


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    groups: Groups
    reference: int | None
    """Its position in `groups.names`. None only if there are no groups."""

    @property
    def name(self) -> str:
        return " × ".join(self.columns)


def read_groupings(
    table: Table, spec: AuditSpec, kept: slice | NDArray[np.bool_], *, allow_absent: bool
) -> tuple[Grouping, ...]:
    groupings = []
    for column in spec.sensitive:
        bins, named = spec.bins_for(column), spec.reference_for(column)
        groups = read_groups(table, column, missing_values=spec.missing_values, bins=bins)
        if not isinstance(kept, slice):
            groups = drop_empty(replace(groups, codes=groups.codes[kept]))
        if allow_absent:
            groupings.append(_despite_absence(column, groups, named))
        else:
            groupings.append(Grouping((column,), groups, choose_reference(groups, column, named)))

    sizes = [len(grouping.groups.names) for grouping in groupings]
    crossed = spec.intersections and len(sizes) > 1
    cells = sum(sizes) + (math.prod(sizes) if crossed else 0)
    classes = len(spec.classes) if spec.classes else 1
    if cells * classes > MAX_CELLS:
        each = f" for each of {classes} classes" if spec.classes else ""
        raise InputError(
            f"This audit would have {cells:,} groups{each}, and the limit is {MAX_CELLS:,} in all. "
            "Audit fewer columns at once, merge rare groups or leave out `intersections`."
        )
    return (*groupings, _intersection(groupings, spec)) if crossed else tuple(groupings)


def _despite_absence(column: str, groups: Groups, named: Value | None) -> Grouping:
    """An absent reference becomes a group without rows."""
    if named is None:
        return Grouping((column,), groups, int(groups.rows().argmax()) if groups.names else None)
    if groups.find(named) is None:
        groups = replace(groups, names=(*groups.names, spelling(named)))
    return Grouping((column,), groups, groups.find(named))


def _intersection(parts: Sequence[Grouping], spec: AuditSpec) -> Grouping:
    """Every combination, even an empty one. The reference is the largest of those that agree with
    the references that the spec names."""
    columns = tuple(part.columns[0] for part in parts)
    names = tuple(" × ".join(cell) for cell in product(*(part.groups.names for part in parts)))
    codes = np.zeros(len(parts[0].groups.codes), code_type(max(len(names), 1)))
    unknown = np.zeros(len(codes), bool)
    for part in parts:
        codes *= len(part.groups.names)
        codes += part.groups.codes
        unknown |= part.groups.codes < 0
    codes[unknown] = -1
    groups = Groups(names, codes)
    if not names:
        return Grouping(columns, groups, None)

    choices = [
        range(len(part.groups.names)) if spec.reference_for(column) is None else [part.reference]
        for column, part in zip(columns, parts, strict=True)
    ]
    shape = [len(part.groups.names) for part in parts]
    eligible = np.ravel_multi_index(tuple(np.array(list(product(*choices))).T), shape)
    return Grouping(columns, groups, int(eligible[groups.rows()[eligible].argmax()]))
