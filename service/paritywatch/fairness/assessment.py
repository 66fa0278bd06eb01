"""From observations to a report."""

from collections.abc import Iterator, Sequence

import numpy as np

from paritywatch.columns.groups import Groups
from paritywatch.fairness.comparisons import compare
from paritywatch.fairness.group_results import describe_groups
from paritywatch.fairness.grouping import Grouping
from paritywatch.fairness.measurements import Measurements
from paritywatch.fairness.observations import Observations, observe
from paritywatch.fairness.provenance import provenance_of
from paritywatch.fairness.report import Attribute, Group, Report, RowTally, Verdict
from paritywatch.fairness.sample import Clusters
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts import report_verdict
from paritywatch.table import Table

SCHEMA_VERSION = 1


def audit(
    table: Table, spec: AuditSpec, *, data_sha256: str | None = None, allow_absent: bool = False
) -> Report:
    """`observe` and then `assess`."""
    return assess(observe(table, spec, allow_absent=allow_absent), data_sha256=data_sha256)


def assess(observations: Observations, *, data_sha256: str | None = None) -> Report:
    """Measure and judge. This refuses nothing: `observe` has done that."""
    seen, used = observations, len(observations.decisions)
    everyone = Grouping((), Groups(("all",), np.zeros(used, np.int8)), 0)
    _, (overall,) = _measure(seen, everyone)
    measured, groups = zip(*(_measure(seen, g) for g in seen.groupings), strict=True)
    attributes = [
        Attribute(
            columns=list(grouping.columns),
            reference=None if grouping.reference is None else its_groups[grouping.reference].name,
            unknown_rows=used - sum(group.rows for group in its_groups),
            groups=its_groups,
            comparisons=comparisons,
            threshold_curves=[],
        )
        for grouping, its_groups, comparisons in zip(
            seen.groupings, groups, compare(measured, seen.spec), strict=True
        )
    ]
    rows = RowTally(
        received=len(seen.used),
        used=used,
        unlabeled=overall.unlabeled,
        without_prediction=seen.without_prediction,
        zero_weight=len(seen.used) - used - seen.without_prediction,
    )
    verdict = report_verdict(set(_deciding_verdicts(attributes)))
    return Report(
        schema_version=SCHEMA_VERSION,
        verdict=verdict,
        summary=f"The verdict is {verdict}.",
        rows=rows,
        overall=overall,
        attributes=attributes,
        thresholds=[],
        findings=list(seen.findings),
        provenance=provenance_of(seen, data_sha256),
    )


def _measure(seen: Observations, grouping: Grouping) -> tuple[Measurements, list[Group]]:
    codes, size = grouping.groups.codes, len(grouping.groups.names)
    clusters = None if seen.subjects is None else Clusters.of(seen.subjects, codes, size)
    measured = Measurements.of(seen, grouping, clusters)
    return measured, describe_groups(measured, None, seen.spec.confidence)


def _deciding_verdicts(attributes: Sequence[Attribute]) -> Iterator[Verdict]:
    for attribute in attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        if not deciding:
            yield "undefined"
        for comparison in deciding:
            yield "inconclusive" if comparison.survives_correction is False else comparison.verdict
