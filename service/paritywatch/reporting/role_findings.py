"""Findings about a column that may not mean what its role in the spec takes it for."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.inputs.missing_codes import codes_apart
from paritywatch.inputs.roles import ColumnRoles, suggests_count
from paritywatch.inputs.values import Distinct, listing, value_key
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted, series
from paritywatch.table import Table

_MOST_MODELS = 50
"""A column named `model` that has more values is more likely to be about cars or phones."""


def on_models(table: Table, roles: ColumnRoles) -> Iterator[Finding]:
    """Warn of a column that seems to tell several models' rows apart."""
    for name in roles.possible_models(table.columns):
        if name in table.unreadable or table.frame.schema[name].is_temporal():
            continue
        models = Distinct.of(table.coded(name)).values.unique().sort()
        if 1 < len(models := models.filter(models != "")) <= _MOST_MODELS:
            yield finding(
                "several_models",
                f"Column {name!r} seems to name a model or a version, and holds {listing(models)}. "
                "Their rows were pooled, where one model's unfairness can cancel another's. Take "
                f'one at a time with `where`, as in {{"{name}": ["{models[0][:40]}"]}}.',
            )


def on_codes(columns: Mapping[str, Floats], roles: ColumnRoles) -> Iterator[Finding]:
    """Warn of numbers such as -999 that stand apart from the rest of their column."""
    listed = set(map(value_key, roles.missing_values))  # `missing_value_kept` reports these.
    for name, numbers in columns.items():
        codes = [code for code in codes_apart(numbers) if value_key(code) not in listed]
        if spelled := [f"{code:.10g}" for code in codes]:
            rows = counted(int(np.isin(numbers, codes).sum()), "row")
            yield finding(
                "value_may_mean_unknown",
                f"Column {name!r} holds {series(spelled)} in {rows}, apart from all its other "
                "values. That was read as a real number. If it means 'unknown', list it in "
                f'`values`, as in {{"{name}": {{"missing": [{", ".join(spelled)}]}}}}.',
            )


def on_weights(
    table: Table, name: str, weights: Floats, others: Sequence[str]
) -> Iterator[Finding]:
    """Warn of weights that look like counts.

    They are whole numbers, and either are named like counts or weigh rows that all differ in the
    `others`, which are the columns that a table of counts would be summed by.
    """
    if weights.max(initial=0) <= 1 or (weights % 1).any():
        return
    if suggests_count(name) or _rows_all_differ(table, others):
        yield finding(
            "weights_may_be_counts",
            f"Column {name!r} looks like counts of {weights.sum():,.0f} people. As `weight`, only "
            f"its proportions matter, and the intervals are those of {counted(table.rows, 'row')}. "
            "If each row stands for that many people, name the column as `count` instead.",
        )


def _rows_all_differ(table: Table, columns: Sequence[str]) -> bool:
    """Tell whether no two rows are alike, leaving out columns such as scores that seldom repeat."""
    cells = [table.coded(name) for name in columns]
    coarse = {column.name: column for column in cells if 2 * column.n_unique() <= table.rows}
    return bool(coarse) and table.frame[list(coarse)].n_unique() == table.rows
