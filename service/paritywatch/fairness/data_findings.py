"""Findings about how the columns were read."""

from collections.abc import Iterator

import polars as pl

from paritywatch.columns.ids import Ids
from paritywatch.columns.outcomes import Outcomes
from paritywatch.fairness.grouping import Grouping
from paritywatch.fairness.report import Finding
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.wording import series
from paritywatch.table import Table

_PERHAPS_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "?", "-"}


def on_positive(spec: AuditSpec, outcomes: Outcomes) -> list[Finding]:
    if outcomes.positive_occurs or not outcomes.columns or spec.positive is None:
        return []
    message = (
        f"The positive value {spec.positive!r} occurs in no row, so every label and prediction "
        "counts as negative. Check its spelling."
    )
    return [Finding(code="positive_absent", severity="warning", message=message)]


def on_ids(table: Table, spec: AuditSpec, ids: Ids | None) -> Iterator[Finding]:
    for name in spec.possible_subjects(table.columns):
        # Not `table.column`, which would refuse a column that nobody asked for if it is nested.
        column = table.frame.get_column(name).drop_nulls()
        if column.dtype != pl.Object and (people := column.n_unique()) < len(column):
            yield Finding(
                code="repeated_ids",
                severity="warning",
                message=f"Column {name!r} looks like an id, and its {len(column):,} rows hold only "
                f"{people:,} different values. Each row was counted as another person, so the "
                "intervals may be far too narrow. If it says whose row it is, name it as "
                "`subject`.",
            )
    if ids is not None and (twins := len(ids.names) - ids.names.str.to_lowercase().n_unique()):
        yield Finding(
            code="ids_differ_in_case",
            severity="warning",
            message=f"In column {spec.subject!r}, {twins:,} of the ids differ from another only in "
            "letter case. They were counted as different people. If they are not, spell them "
            "alike.",
        )


def on_names(grouping: Grouping) -> Iterator[Finding]:
    if merged := grouping.groups.merged:
        listed = series([" = ".join(map(repr, spellings)) for spellings in merged])
        yield Finding(
            code="group_names_merged",
            severity="info",
            message=f"In column {grouping.name!r}, these spellings count as one group: {listed}.",
        )
    if doubtful := [repr(n) for n in grouping.groups.names if n.casefold() in _PERHAPS_MISSING]:
        yield Finding(
            code="group_may_mean_unknown",
            severity="warning",
            message=f"In column {grouping.name!r}, {series(doubtful)} was kept as a group, since "
            "it may be a real one. If it means 'unknown', list it in `missing_values`.",
        )
