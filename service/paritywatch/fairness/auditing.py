"""From observations to a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.explain import model_findings, sample_findings
from paritywatch.fairness.explain.summary import summarize
from paritywatch.fairness.inputs import Observations, observe
from paritywatch.fairness.metrics.group_counts import Clusters
from paritywatch.fairness.metrics.group_results import describe_groups
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.scores import are_probabilities, describe_scores
from paritywatch.fairness.metrics.thresholds import Sweep
from paritywatch.fairness.provenance import provenance_of
from paritywatch.fairness.report import Attribute, Report, RowTally, ScoreQuality, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import report_verdict
from paritywatch.fairness.verdicts.comparisons import compare
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.values import Codes
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.stats.ranking import Ranking
from paritywatch.table import Table

SCHEMA_VERSION = 1


def audit(
    table: Table,
    spec: AuditSpec,
    *,
    data_sha256: str | None = None,
    allow_absent: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Report:
    """`observe` and then `assess`."""
    observations = observe(table, spec, allow_absent=allow_absent, limits=limits)
    del table  # Its text can outweigh all that follows, and the caller may be done with it.
    return assess(observations, data_sha256=data_sha256)


def assess(
    observations: Observations, *, data_sha256: str | None = None, confidence: float | None = None
) -> Report:
    """Measure and judge. This refuses nothing: `observe` has done that.

    A `confidence` replaces the spec's, so that the same rows can be judged again without reading
    them again.
    """
    if confidence is not None:
        restated = observations.spec.model_copy(update={"confidence": confidence})
        observations = replace(observations, spec=restated)
    seen, spec, used = observations, observations.spec, len(observations.decisions)
    everyone = Grouping((), Groups(("all",), np.zeros(used, np.int8)), 0)
    measured = [_measure(seen, grouping) for grouping in (everyone, *seen.groupings)]
    (overall,), *groups = (
        describe_groups(each, scores, spec.confidence)
        for each, scores in zip(measured, _score_qualities(seen), strict=True)
    )
    in_use = spec.threshold if spec.prediction is None else None
    sweep = None if seen.scores is None else Sweep.of(seen.scores, in_use)
    compared, is_sure = compare(measured[1:], spec)
    attributes = [
        Attribute(
            columns=list(grouping.columns),
            reference=None if grouping.reference is None else its_groups[grouping.reference].name,
            unknown_rows=used - sum(group.rows for group in its_groups),
            groups=its_groups,
            comparisons=comparisons,
            threshold_curves=sweep.curves(seen, grouping) if sweep and comparisons else [],
        )
        for grouping, its_groups, comparisons in zip(seen.groupings, groups, compared, strict=True)
    ]
    rows = RowTally(
        received=len(seen.used),
        used=used,
        unlabeled=overall.unlabeled,
        without_prediction=seen.without_prediction,
        zero_weight=len(seen.used) - used - seen.without_prediction,
    )
    verdict = report_verdict(set(_deciding_verdicts(attributes)))
    step = None
    if seen.baseline_decisions is not None:
        step = change(replace(seen, decisions=seen.baseline_decisions, scores=None), seen)
    findings = [
        *seen.findings,
        *sample_findings.on_sample(rows, measured[1:], spec),
        *model_findings.on_model(overall, attributes, step, spec),
    ]
    findings.sort(key=lambda finding: finding.severity != "warning")
    return Report(
        schema_version=SCHEMA_VERSION,
        verdict=verdict,
        summary=summarize(verdict, overall, attributes, step, findings, spec, is_sure),
        rows=rows,
        overall=overall,
        attributes=attributes,
        thresholds=sweep.thresholds if sweep else [],
        change=step,
        findings=findings,
        provenance=provenance_of(seen, data_sha256),
    )


def _measure(seen: Observations, grouping: Grouping) -> Measurements:
    subjects, groups = _repeated_subjects(seen), grouping.groups
    clusters = None if subjects is None else Clusters.of(subjects, groups.codes, len(groups.names))
    return Measurements.of(seen, grouping, clusters)


def _repeated_subjects(seen: Observations) -> Codes | None:
    """None also where each subject has one row, since those rows are independent."""
    if seen.subjects is None or seen.subjects.max(initial=-1) == len(seen.subjects) - 1:
        return None
    return seen.subjects


def _score_qualities(seen: Observations) -> list[list[ScoreQuality] | None]:
    """Overall, and then for each grouping."""
    if seen.scores is None or seen.labels is None:
        return [None] * (1 + len(seen.groupings))
    describe = partial(
        describe_scores,
        probabilities=are_probabilities(seen.scores),
        confidence=seen.spec.confidence,
    )
    ranking = Ranking.of(seen.scores, seen.labels, seen.weights, _repeated_subjects(seen))
    return [
        describe(ranking),
        *(describe(ranking.divided(g.groups.codes, len(g.groups.names))) for g in seen.groupings),
    ]


def _deciding_verdicts(attributes: Sequence[Attribute]) -> Iterator[Verdict]:
    for attribute in attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        if not deciding:
            yield "undefined"
        for comparison in deciding:
            yield "inconclusive" if comparison.survives_correction is False else comparison.verdict
