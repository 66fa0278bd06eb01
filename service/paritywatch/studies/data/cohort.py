"""A study's table as arrays: whose row each is, its label and its group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats, Mask, Rows
from paritywatch.errors import InputError
from paritywatch.fairness import AuditInputs
from paritywatch.frames import column_key
from paritywatch.inputs.grouping import Grouping, references_of
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.labeled import read_labeled
from paritywatch.inputs.selection import Selection, select_rows
from paritywatch.inputs.values import spelling
from paritywatch.limits import Limits
from paritywatch.studies.data.cells import Cells
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table, resolve_column

_LABEL_HINT = "A study's label has two values: recode the column into two if it has more."


@dataclass(frozen=True)
class Cohort:
    """A cohort holds the rows of a study. Each array has an entry for every row of the table."""

    selection: Selection
    spec: StudySpec
    """This spec has `positive` and `reference` filled in."""
    labels: Codes
    """Each is 1, 0, or -1 where it is unknown."""
    grouping: Grouping
    """This is the first sensitive column, which the arms mitigate for."""
    subjects: Codes
    label_words: pl.Series
    """These are the negative and the positive label, as the table spells them."""

    @property
    def groups(self) -> Groups:
        """Return the groups of the first sensitive column."""
        return self.grouping.groups

    @property
    def reference(self) -> int:
        """Return the reference's position among `groups`."""
        return self.grouping.reference or 0

    @property
    def table(self) -> Table:
        """Return the rows that match `where`, recoded by `values` and repeated by `count`."""
        return self.selection.table

    @cached_property
    def weights(self) -> Floats | None:
        """Return each row's weight in a rate, or None if every row counts once."""
        if self.spec.unit == "row":
            return None
        return np.asarray(1 / np.bincount(self.subjects)[self.subjects])

    def labeled_table(self) -> Table:
        """Return the table, with the empty labels filled in if they count as negative."""
        if self.spec.unlabeled == "unknown":
            return self.table
        name = resolve_column(self.spec.label, self.table.columns)
        labels = self.label_words.gather(self.labels).alias(name)
        return replace(self.table, frame=self.table.frame.with_columns(labels))

    def audit_inputs(self, decisions: Mask) -> AuditInputs:
        """Return all rows as an audit of these decisions would read them."""
        return AuditInputs(
            spec=self.spec.audit_spec(),
            labels=self.labels,
            decisions=decisions,
            scores=None,
            weights=self.weights,
            subjects=self.subjects if self.spec.subject else None,
            groupings=(self.grouping,),
            used=np.ones(len(decisions), bool),
            without_prediction=0,
            findings=(),
        )

    def cells(self, rows: Rows) -> Cells:
        """Count these labeled rows by group and label."""
        return Cells(rows, self.labels[rows], self.groups.codes[rows], len(self.groups.names))

    def name_subject(self, row: int) -> str:
        """Say whose row this is without their id, since a message outlives their erasure."""
        place = self.table.locate(row)
        return place if self.spec.subject is None else f"the subject at {place}"


def read_cohort(table: Table, spec: StudySpec, limits: Limits) -> Cohort:
    """Read the labels, groups and subjects, raising `InputError` if they cannot be used."""
    if not table.rows:
        raise InputError("There are no rows to train on. Send a table with some.")
    selection = select_rows(table, spec, limits)
    table = selection.table
    rows = read_labeled(table, spec, limits, hint=_LABEL_HINT)
    filled = {"positive": rows.outcomes.positive, "reference": references_of(rows.groupings)}
    first, (labels,) = rows.groupings[0], rows.outcomes.columns
    subjects = rows.subjects.astype(np.intp)
    spec = spec.model_copy(update=filled)
    words = _label_words(table, spec, labels)
    known = np.maximum(labels, 0) if spec.unlabeled == "negative" else labels
    return Cohort(selection, spec, known, first, subjects, words)


def _label_words(table: Table, spec: StudySpec, labels: Codes) -> pl.Series:
    """Spell both labels. A table that records only events has no word for the negative one."""
    words = table.column(spec.label).gather([int(np.argmax(labels == label)) for label in (0, 1)])
    if (labels == 0).any():
        return words
    positive = spelling(spec.positive if spec.positive is not None else 1)
    opposites = {"0": "1", "false": "true", "no": "yes", "true": "false", "yes": "no"}
    return pl.Series([opposites.get(positive.casefold(), "0"), positive])


def unused_name(name: str, columns: Iterable[str]) -> str:
    """Return `name` for a new column, with underscores added while the table already has it."""
    taken = set(map(column_key, columns))
    while column_key(name) in taken:
        name += "_"
    return name
