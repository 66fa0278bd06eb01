"""This module reads a table's labels, groups and subjects, for work that needs no predictions."""

from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.errors import InputError
from paritywatch.inputs.grouping import Grouping, read_groupings
from paritywatch.inputs.ids import Ids, read_subjects
from paritywatch.inputs.outcomes import Outcomes, read_binary
from paritywatch.inputs.roles import ColumnRoles
from paritywatch.limits import Limits
from paritywatch.table import Table


@dataclass(frozen=True)
class LabeledRows:
    """These are the columns of `ColumnRoles`, with an entry for every row of the table."""

    outcomes: Outcomes
    """The labels come first, and then any other binary columns that were asked for."""
    ids: Ids | None
    subjects: Codes
    """Each row has its subject's code here. Without `ids`, each row has a code of its own."""
    groupings: tuple[Grouping, ...]


def read_labeled(
    table: Table, roles: ColumnRoles, limits: Limits, *, hint: str, prediction: str | None = None
) -> LabeledRows:
    """Read the columns that have a role. `hint` is for a label with more than two values."""
    names = [name for name in (roles.label, prediction) if name is not None]
    outcomes = read_binary(table, names, roles.positive, hint)
    if roles.positive is not None and not outcomes.positive_occurs:
        raise InputError(
            f"`positive` is {roles.positive!r}, which occurs in no row. Check its spelling."
        )
    ids = read_subjects(table, roles)
    subjects = np.arange(table.rows) if ids is None else ids.codes
    return LabeledRows(outcomes, ids, subjects, read_groupings(table, roles, limits=limits))
