"""A study's table as arrays: whose row each is, its label and its group."""

from dataclasses import dataclass

import numpy as np

from paritywatch.columns.groups import Groups
from paritywatch.columns.ids import read_ids
from paritywatch.columns.outcomes import read_binary
from paritywatch.columns.values import Codes
from paritywatch.errors import InputError
from paritywatch.fairness.grouping import read_groupings
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table


@dataclass(frozen=True)
class Cohort:
    """Each array has an entry for every row of the table."""

    table: Table
    labels: Codes
    """1, 0, or -1 where missing."""
    groups: Groups
    """Of the first sensitive column."""
    reference: int
    """A group code."""
    subjects: Codes
    subject_column: str | None

    def name_subject(self, row: int) -> str:
        """Whose row this is, for messages."""
        if self.subject_column is None:
            return self.table.locate(row)
        return f"subject {str(self.table.column(self.subject_column)[row]).strip()!r}"


def read_cohort(table: Table, spec: StudySpec) -> Cohort:
    if not table.rows:
        raise InputError("There are no rows to train on. Send a table with some.")
    [labels] = read_binary(table, [spec.label], spec.positive).columns
    first, *_ = read_groupings(table, spec.audit_spec(), slice(None), allow_absent=False)
    assert first.reference is not None
    subjects = (
        np.arange(table.rows) if spec.subject is None else read_ids(table, spec.subject).codes
    )
    return Cohort(table, labels, first.groups, first.reference, subjects, spec.subject)
