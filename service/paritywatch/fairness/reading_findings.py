"""Findings about how an audit read its outcomes, numbers and sensitive columns."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from paritywatch.arrays import Codes, Floats
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.outcomes import Outcomes, means_one
from paritywatch.reporting import role_findings
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted
from paritywatch.table import Table


def on_positive(spec: AuditSpec, outcomes: Outcomes) -> Iterator[Finding]:
    """Say how `positive` was read, and warn if it has no effect or occurs in no row."""
    if outcomes.read_as_bits is not None:
        yield finding(
            "positives_listed",
            f"Column {outcomes.read_as_bits!r} holds 0 and 1, and its 1 was read as "
            f"{spec.positive!r}. If its 0 means that, say so for each column in `values`.",
        )
    elif not outcomes.columns:
        if not means_one(spec.positive) and not spec.lower_is_positive:
            yield finding(
                "positive_unused",
                f"`positive` is {spec.positive!r}, but it applies only to a `label` or a "
                f"`prediction`, and there is neither. High values of {spec.score!r} were read as "
                "positive decisions. If low ones are, set `lower_is_positive`.",
            )
    elif not outcomes.positive_occurs and spec.positive is not None:
        yield finding(
            "positive_absent",
            f"The positive value {spec.positive!r} occurs in no row, so every label and prediction "
            "counts as negative. Check its spelling.",
        )


def on_assumed_labels(spec: AuditSpec, labels: Codes) -> Iterator[Finding]:
    """Say how many empty labels count as negative."""
    if empty := int(np.count_nonzero(labels < 0)):
        yield finding(
            "unlabeled_as_negative",
            f"Column {spec.label!r} is empty in {counted(empty, 'row')}, which `unlabeled` counts "
            "as negative. That is right only if every event has had time to happen and was "
            "recorded.",
        )


def on_numbers(
    table: Table, spec: AuditSpec, read: Mapping[str | None, Floats | None], *, stored: bool
) -> Iterator[Finding]:
    """Warn of codes for 'unknown' among the numbers, and of weights that may be counts.

    `read` has the columns that were read already. `stored` rows are a deployment's, which keeps
    only each number's bin and takes no `count`.
    """
    columns = {name: cells for name, cells in read.items() if name and cells is not None}
    for name in () if stored else filter(spec.bins_for, spec.grouped_columns()):
        columns[name] = read_numbers(table, name, spec.missing_values)
    yield from role_findings.on_codes(columns, spec)
    if spec.weight is not None and spec.count is None and not stored:
        others = [name for name in spec.role_columns() if name != spec.weight]
        yield from role_findings.on_weights(
            table, spec.weight, read_numbers(table, spec.weight), others
        )


def on_single_groups(columns: Sequence[str]) -> Iterator[Finding]:
    """Warn of sensitive columns that were left out for holding one group."""
    for name in columns:
        yield finding(
            "single_group",
            f"Column {name!r} holds the same group in every row that has one, so it was left out "
            "of `sensitive`. The verdict says nothing about people of its other groups.",
        )
