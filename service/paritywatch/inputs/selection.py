"""This module turns a table into the rows that a spec is about, by `values`, `where` and `count`.

Every job calls `select_rows` once, and reads the result as if it had been sent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from paritywatch.arrays import Mask, Rows
from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text, read_numbers
from paritywatch.inputs.recoding import recode
from paritywatch.inputs.roles import ColumnRoles
from paritywatch.inputs.values import Distinct, Value, listing
from paritywatch.limits import Limits
from paritywatch.table import Table

_FEW_VALUES = 12
"""A column with more values may hold ids, so no message lists them."""
_NEARLY_ALL = 0.9
_SMALLER = "Keep fewer rows with `where`, or divide every count by the same number."


@dataclass(frozen=True)
class Selection:
    """These are the rows that a job reads, with what it took to get them from the table."""

    table: Table
    """Its columns are recoded, and each row occurs as often as its count says."""
    given: Table
    """These are the same rows, with each value as the table had it."""
    source_rows: Rows | None
    """Each row has its index in the original table here. It is None if no row has moved."""
    received: int
    """The original table has this many rows."""
    matched: int
    """This many of them match `where`."""
    unmatched: dict[str, list[Value]]
    """For a column, these values in `where` occur in no row."""
    carried: dict[str, int]
    """In a sensitive column, this many empty cells got the value of their subject's other row."""


def select_rows(table: Table, roles: ColumnRoles, limits: Limits) -> Selection:
    """Recode a table's values, keep the rows that match `where`, and repeat each by its count."""
    carried = {}
    for name, cells in _carried_groups(table, roles):
        carried[name] = int(_empty(table.coded(name)).sum() - cells.null_count())
        table = table.replacing(name, cells)
    # A cell that `where` leaves out is never refused, so labels are read only after it.
    filtering = roles.values_for(roles.where)
    unlabeled = {n: rules.model_copy(update={"positive": []}) for n, rules in filtering.items()}
    matches, unmatched = _match(recode(table, unlabeled), roles)
    rows = None if matches is None else np.flatnonzero(matches)
    given = table if rows is None else table.take(rows)
    selected, matched = recode(given, roles.values), given.rows
    if roles.count is not None:
        copies = _copies(selected, roles.count, limits)
        same = selected is given
        rows, given = copies if rows is None else rows[copies], given.take(copies)
        selected = given if same else selected.take(copies)
    return Selection(selected, given, rows, table.rows, matched, unmatched, carried)


def _match(table: Table, roles: ColumnRoles) -> tuple[Mask | None, dict[str, list[Value]]]:
    """Mark the rows that match `where`, and list its values that occur in no row."""
    if not roles.where:
        return None, {}
    matches, unmatched = np.ones(table.rows, bool), {}
    for name, values in roles.where.items():
        distinct = Distinct.of(table.coded(name))
        found = distinct.find(values)
        if table.rows and (found < 0).all():
            raise _no_such_rows(name, distinct, roles)
        matches &= (found >= 0)[distinct.positions]
        if absent := _absent(values, distinct.values.filter(found >= 0)):
            unmatched[name] = absent
    if table.rows and not matches.any():
        raise InputError("No row matches all the columns of `where` at once. Name fewer of them.")
    return matches, unmatched


def _absent(values: Sequence[Value], present: pl.Series) -> list[Value]:
    found = Distinct.of_values(values).find(present.to_list())
    return [value for value, position in zip(values, found, strict=True) if position < 0]


def _no_such_rows(name: str, distinct: Distinct, roles: ColumnRoles) -> InputError:
    hint = "Check their spelling."
    if len(distinct.values) <= _FEW_VALUES and not roles.may_identify(name):
        hint = f"Choose among {listing(distinct.values)}."
    return InputError(f"Column {name!r} holds none of the values that `where` lists. {hint}")


def _copies(table: Table, name: str, limits: Limits) -> Rows:
    """Return each row's index, as often as its count says."""
    counts = read_numbers(table, name)
    problem = (
        "but `count` needs a whole number of 0 or more in every row. Correct the cell or, if the "
        "column holds sampling weights, name it as `weight`."
    )
    table.refuse_cells(name, pl.Series(~((counts >= 0) & (counts == np.floor(counts)))), problem)
    total = int(np.minimum(counts, limits.counted_rows + 1).sum())
    limits.enforce("counted_rows", total, "The counts add up to {} rows", _SMALLER)
    limits.enforce("cells", total * len(table.columns), "The counts make {} cells", _SMALLER)
    if table.rows and not total:
        raise InputError(f"Column {name!r} gives every row the count 0. Give some more.")
    return np.repeat(np.arange(table.rows), counts.astype(np.intp))


def _carried_groups(table: Table, roles: ColumnRoles) -> Iterator[tuple[str, pl.Series]]:
    """Fill in each sensitive column that is recorded once for a subject, as at a baseline visit.

    Where groups are recorded on every row and some cells are just empty, those stay unknown.
    """
    if roles.subject is None:
        return
    for name in roles.sensitive:
        if not (empty := _empty(table.coded(name))).any():
            continue
        subject, cell, filled = pl.col("subject"), pl.col("cell"), pl.col("filled")
        rows = pl.DataFrame(
            {"subject": filled_text(table.column(roles.subject)), "cell": table.column(name)}
        ).with_columns(pl.when(~empty).then(cell))
        subjects = (
            rows.drop_nulls("subject")
            .group_by(subject)
            .agg(rows=pl.len(), filled=cell.count(), only=cell.drop_nulls().first())
            .filter(pl.col("rows") > 1, filled > 0)
        )
        once = subjects.filter(filled == 1)
        if len(once) and len(once) >= _NEARLY_ALL * len(subjects):
            joined = rows.join(once, "subject", "left", maintain_order="left")
            yield name, joined["cell"].fill_null(joined["only"])


def _empty(cells: pl.Series) -> pl.Series:
    return (cells == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()
