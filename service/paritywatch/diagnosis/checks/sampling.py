"""Rows per subject, or the time between them, that differ by group."""

from collections.abc import Iterator

import numpy as np

from paritywatch.diagnosis.checks.definition import SUBJECT, Definition
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import means
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Numbers
from paritywatch.stats.partition import Partition


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    effects: list[Effect] = []
    for attribute in data.attributes:
        if not attribute.repeats:
            return Examination([], "Every subject has one row.", is_exact=True)
        rows = attribute.by_cluster(np.ones(data.table.rows))
        each = means(attribute.by_subject(), rows)
        effects += compare("rows_per_subject_ratio", "Rows per subject", each, band)
        if data.times:
            effects += _intervals(attribute, data.times, band)
    note = "" if data.times else "Name `timestamp` to compare how often rows are taken."
    return Examination(effects, note)


def _intervals(attribute: Partition, times: Numbers, band: Tolerance) -> Iterator[Effect]:
    """Each subject counts once, by the mean time from one row to the next."""
    known = ~times.missing & (attribute.codes >= 0)
    cluster, count = attribute.clusters.of_row[known], len(attribute.clusters.group)
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, cluster, times.values[known])
    np.maximum.at(last, cluster, times.values[known])
    gaps = np.bincount(cluster, minlength=count) - 1
    interval = np.where(gaps > 0, last - first, 0) / np.maximum(gaps, 1)
    if interval.any():
        measured = means(attribute.by_subject(), np.where(gaps > 0, interval, np.nan))
        what = "Time between one subject's rows"
        yield from compare("row_interval_ratio", what, measured, band, column=times.column)


CHECK = Definition(
    "sampling",
    examine,
    needs=[SUBJECT],
    question="the groups are sampled alike",
    found="The groups are sampled unevenly, so a model may lean toward those seen more often.",
    clear="The groups are sampled alike.",
    advice="Take as many rows from each subject, at the same rate, or reweight so that each group "
    "counts as it should.",
    mitigations=["balance_subjects", "reweighting"],
)
