"""Findings about who the numbers rest on, and who is missing from them."""

from collections.abc import Iterator, Sequence

import numpy as np

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.report import RowTally
from paritywatch.fairness.spec import AuditSpec
from paritywatch.reporting.findings import Finding, finding, on_missing
from paritywatch.reporting.format import counted, percent, series
from paritywatch.stats.multiplicity import bonferroni

_FEW_SUBJECTS = 30
_PROVEN_SUBJECTS = 10
"""The fewest in a group for which the intervals' coverage is promised."""
_NOTABLE_GAP = 0.02
"""The smallest gap between two groups' shares of unlabeled rows that is reported."""
_HEAVY_TAIL = 0.35
"""A mean whose sampling distribution has more skewness than this may have too narrow an interval.
It is tuned by simulation."""


def on_sample(
    rows: RowTally, attributes: Sequence[Measurements], spec: AuditSpec
) -> Iterator[Finding]:
    """Yield the findings about small groups, and about rows that lack a value."""
    if left_out := rows.without_prediction:
        columns = " or ".join(map(repr, spec.output_columns()))
        yield on_missing(
            "rows_left_out",
            left_out,
            rows.received,
            f"The audit leaves out {counted(left_out, 'row')} of {rows.received:,} with "
            f"no value in {columns}. If they are mostly one group's, its rates may mislead.",
        )
    for measured in attributes:
        yield from _few_subjects(measured)
        yield from _heavy_tails(measured)
        if len(measured.grouping.columns) == 1:
            yield from _unknown_groups(measured, rows.used)
            yield from _shared_subjects(measured)
            if rows.unlabeled and spec.label is not None and len(measured.rows) > 1:
                yield from _uneven_labels(measured, spec.confidence)


def _few_subjects(measured: Measurements) -> Iterator[Finding]:
    groups = zip(measured.subjects, measured.rows, measured.grouping.groups.names, strict=True)
    few = sorted(g for g in groups if 0 < g[0] < _FEW_SUBJECTS and g[1] >= 2 * g[0])
    if not few:
        return
    listed = [f"{name!r} has {rows:,} rows from {counted(k, 'subject')}" for k, rows, name in few]
    message = (
        f"In {measured.grouping.name}, {series(listed)}. One person's rows are alike, so the "
        "intervals are wider than the rows suggest, and more people would help more than more rows."
    )
    if few[0][0] < _PROVEN_SUBJECTS:
        message += f" With fewer than {_PROVEN_SUBJECTS} subjects, even the intervals are rough."
    yield finding("few_subjects", message)


def _heavy_tails(measured: Measurements) -> Iterator[Finding]:
    if measured.means is None:
        return
    names, skewed = measured.grouping.groups.names, measured.means.skewness > _HEAVY_TAIL
    if skewed.any():
        listed = series([repr(names[group]) for group in np.flatnonzero(skewed)])
        yield finding(
            "heavy_tails",
            f"In {measured.grouping.name}, the values are so skewed for the size of {listed} that "
            "the intervals of the means may be too narrow, and most of all that of a root mean "
            "squared error. Check that the extreme values are real, and then add subjects, or "
            "audit the logarithms of outcome and prediction.",
        )


def _unknown_groups(measured: Measurements, used: int) -> Iterator[Finding]:
    if unknown := used - sum(measured.rows):
        yield on_missing(
            "unknown_groups",
            unknown,
            used,
            f"Column {measured.grouping.name!r} gives no group for "
            f"{counted(unknown, 'row')} ({percent(unknown / used)}). Such rows count overall, "
            "and in none of this column's comparisons.",
        )


def _shared_subjects(measured: Measurements) -> Iterator[Finding]:
    clusters = measured.whole.rows.clusters
    if clusters is not None and clusters.shared:
        shared = int(np.sum(np.bincount(clusters.subject) > 1))
        yield finding(
            "subjects_in_several_groups",
            f"Column {measured.grouping.name!r} puts "
            f"{counted(shared, 'subject')} in more than one group. The intervals "
            "allow for that. If nobody can change group, look for a typing error, or for one id "
            "given to two people.",
        )


def _uneven_labels(measured: Measurements, confidence: float) -> Iterator[Finding]:
    names, reference = measured.grouping.groups.names, measured.grouping.reference or 0
    corrected = bonferroni(1 - confidence, len(names) - 1)
    unlabeled = measured.whole.unlabeled(reference)
    shares = unlabeled.own(corrected).value
    gap, low, high = unlabeled.difference(corrected)
    uneven = np.flatnonzero(((low > 0) | (high < 0)) & (np.abs(gap) >= _NOTABLE_GAP))
    if uneven.size:
        listed = [f"{percent(shares[group])} in {names[group]!r}" for group in uneven]
        yield finding(
            "labels_missing_unevenly",
            f"In {measured.grouping.name}, the share of rows without a label is "
            f"{series(listed)}, against {percent(shares[reference])} in {names[reference]!r}. "
            "Every criterion but statistical parity sees only labeled rows, so a gap in it may "
            "come from who gets a label, and not from the model.",
        )
