"""This check looks for rows per subject, or times between rows, that differ by group."""

from collections.abc import Iterator

import numpy as np

from paritywatch.diagnosis.checks.definition import SUBJECT, CheckDefinition
from paritywatch.diagnosis.effects import CheckResult, Effect, Tolerance, compare
from paritywatch.diagnosis.estimates import means
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Numbers
from paritywatch.stats.partition import Partition


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare each group's rows per subject and time between rows with the reference's."""
    effects: list[Effect] = []
    for attribute in data.attributes:
        if not attribute.repeats:
            return CheckResult([], "Every subject has one row.", is_exact=True)
        rows = attribute.by_cluster(np.ones(data.table.rows))
        each = means(attribute.by_subject(), rows)
        effects += compare("rows_per_subject_ratio", "Rows per subject", each, data.band)
        if data.times:
            effects += _intervals(attribute, data.times, data.band)
    note = "" if data.times else "Name `timestamp` to compare how often rows are taken."
    return CheckResult(effects, note)


def _intervals(attribute: Partition, times: Numbers, band: Tolerance) -> Iterator[Effect]:
    """Compare the mean time from one row to the next, counting each subject once."""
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


CHECK = CheckDefinition(
    "sampling",
    run,
    requirements=[SUBJECT],
    question="the groups are sampled alike",
    found="The groups are sampled unevenly, so a model may fit best those that it sees most.",
    clear="The groups are sampled alike.",
    advice="Take as many rows from each subject, at the same rate, or reweight so that each group "
    "counts as it should.",
    mitigations=["balance_subjects", "reweighting"],
)
