"""A study's table as arrays: whose row each is, its label and its group."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from paritywatch.errors import InputError
from paritywatch.fairness.inputs import Observations, observe
from paritywatch.frames import column_key
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.values import Codes
from paritywatch.limits import Limits
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table

_ADVICE_FOR_AUDITS = re.compile(r"( [^.]*`(classes|score)`[^.]*\.)+$")
"""The closing sentences that name fields which a study lacks."""


@dataclass(frozen=True)
class Cohort:
    """Each array has an entry for every row of the table."""

    table: Table
    observed: Observations
    """The rows as an audit reads them, with scores of 0 until there is a model."""
    labels: Codes
    """1, 0, or -1 where missing."""
    groups: Groups
    """Of the first sensitive column."""
    reference: int
    """A group code."""
    subjects: Codes

    def name_subject(self, row: int) -> str:
        """Whose row this is, for messages."""
        if (column := self.observed.spec.subject) is None:
            return self.table.locate(row)
        return f"subject {str(self.table.column(column)[row]).strip()!r}"


def read_cohort(table: Table, spec: StudySpec, limits: Limits) -> Cohort:
    if not table.rows:
        raise InputError("There are no rows to train on. Send a table with some.")
    score = unused_name("score", table.columns)
    audit = spec.audit_spec(score)
    for column in audit.columns():
        if column != score:
            table.column(column)
    scored = replace(table, frame=table.frame.with_columns(pl.lit(0.0).alias(score)))
    try:
        observed = observe(scored, audit, limits=limits)
    except InputError as error:
        advice = " A study's label has two values: correct the cell, or recode the column into two."
        raise InputError(_ADVICE_FOR_AUDITS.sub(advice, str(error))) from None
    first = observed.groupings[0]
    assert observed.labels is not None
    assert first.reference is not None
    subjects = np.arange(table.rows) if observed.subjects is None else observed.subjects
    return Cohort(
        table, observed, observed.labels, first.groups, first.reference, subjects.astype(np.intp)
    )


def unused_name(name: str, columns: Iterable[str]) -> str:
    """For a column of ours beside the user's: `name`, with underscores added if they have it."""
    taken = set(map(column_key, columns))
    while column_key(name) in taken:
        name += "_"
    return name
