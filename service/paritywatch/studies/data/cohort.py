"""A study's table as arrays: whose row each is, its label and its group."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Codes, Rows
from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.inputs.grouping import references_of
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.labeled import read_labeled
from paritywatch.limits import Limits
from paritywatch.studies.data.cells import Cells
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table

_LABEL_HINT = "A study's label has two values: recode the column into two if it has more."


@dataclass(frozen=True)
class Cohort:
    """A cohort holds the rows of a study. Each array has an entry for every row of the table."""

    table: Table
    spec: StudySpec
    """This spec has `positive` and `reference` filled in."""
    labels: Codes
    """Each is 1, 0, or -1 where missing."""
    groups: Groups
    """These are the groups of the first sensitive column."""
    reference: int
    """This is the reference's position among `groups`."""
    subjects: Codes

    def cells(self, rows: Rows) -> Cells:
        """Count these labeled rows by group and label."""
        return Cells(rows, self.labels[rows], self.groups.codes[rows], len(self.groups.names))

    def name_subject(self, row: int) -> str:
        """Say whose row this is, for a message."""
        if (column := self.spec.subject) is None:
            return self.table.locate(row)
        return f"subject {str(self.table.column(column)[row]).strip()!r}"


def read_cohort(table: Table, spec: StudySpec, limits: Limits) -> Cohort:
    """Read the labels, groups and subjects, raising `InputError` if they cannot be used."""
    if not table.rows:
        raise InputError("There are no rows to train on. Send a table with some.")
    rows = read_labeled(table, spec, limits, hint=_LABEL_HINT)
    filled = {"positive": rows.outcomes.positive, "reference": references_of(rows.groupings)}
    first, (labels,) = rows.groupings[0], rows.outcomes.columns
    subjects = rows.subjects.astype(np.intp)
    return Cohort(
        table, spec.model_copy(update=filled), labels, first.groups, first.reference or 0, subjects
    )


def unused_name(name: str, columns: Iterable[str]) -> str:
    """Return `name` for a new column, with underscores added while the table already has it."""
    taken = set(map(column_key, columns))
    while column_key(name) in taken:
        name += "_"
    return name
