"""From an audit's inputs to its report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.explain import model_findings, sample_findings
from paritywatch.fairness.explain.summary import summarize
from paritywatch.fairness.inputs import AuditInputs, read_inputs
from paritywatch.fairness.metrics.group_results import describe_groups
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.scores import describe_scores
from paritywatch.fairness.metrics.thresholds import ThresholdGrid
from paritywatch.fairness.provenance import provenance_of
from paritywatch.fairness.report import Attribute, Report, RowTally, ScoreQuality, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import report_verdict
from paritywatch.fairness.verdicts.comparisons import compare
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.numbers import are_probabilities
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.stats.clusters import Clusters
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
    """Audit a table, raising `InputError` if it does not fit the spec.

    Args:
        table: The rows to audit.
        spec: Which columns play which role, and what counts as fair.
        data_sha256: The hash of the file that the table came from, for the report's provenance.
        allow_absent: Whether no rows, a single group or an absent reference give an `undefined`
            verdict rather than an error.
        limits: The most groups that the audit may have.
    """
    observations = read_inputs(table, spec, allow_absent=allow_absent, limits=limits)
    del table  # Its text can outweigh all that follows, and the caller may be done with it.
    return build_report(observations, data_sha256=data_sha256)


def build_report(
    observations: AuditInputs, *, data_sha256: str | None = None, confidence: float | None = None
) -> Report:
    """Measure and judge. This refuses nothing: `read_inputs` has done that.

    A `confidence` replaces the spec's, so that the same rows can be judged again without reading
    them again.
    """
    if confidence is not None:
        restated = observations.spec.model_copy(update={"confidence": confidence})
        observations = replace(observations, spec=restated)
    inputs, spec, used = observations, observations.spec, len(observations.decisions)
    everyone = Grouping((), Groups(("all",), np.zeros(used, np.int8)), 0)
    measured = [_measure(inputs, grouping) for grouping in (everyone, *inputs.groupings)]
    (overall,), *groups = (
        describe_groups(each, scores, spec.confidence)
        for each, scores in zip(measured, _score_qualities(inputs), strict=True)
    )
    in_use = spec.threshold if spec.prediction is None else None
    sweep = None if inputs.scores is None else ThresholdGrid.of(inputs.scores, in_use)
    compared, is_sure = compare(measured[1:], spec)
    attributes = [
        Attribute(
            columns=list(grouping.columns),
            reference=None if grouping.reference is None else its_groups[grouping.reference].name,
            unknown_rows=used - sum(group.rows for group in its_groups),
            groups=its_groups,
            comparisons=comparisons,
            threshold_curves=sweep.curves(inputs, grouping) if sweep and comparisons else [],
        )
        for grouping, its_groups, comparisons in zip(
            inputs.groupings, groups, compared, strict=True
        )
    ]
    rows = RowTally(
        received=len(inputs.used),
        used=used,
        unlabeled=overall.unlabeled,
        without_prediction=inputs.without_prediction,
        zero_weight=len(inputs.used) - used - inputs.without_prediction,
    )
    verdict = report_verdict(set(_deciding_verdicts(attributes)))
    step = None
    if inputs.baseline_decisions is not None:
        step = change(replace(inputs, decisions=inputs.baseline_decisions, scores=None), inputs)
    findings = [
        *inputs.findings,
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
        provenance=provenance_of(inputs, data_sha256),
    )


def _measure(inputs: AuditInputs, grouping: Grouping) -> Measurements:
    subjects, groups = _repeated_subjects(inputs), grouping.groups
    clusters = None if subjects is None else Clusters.of(subjects, groups.codes, len(groups.names))
    return Measurements.of(inputs, grouping, clusters)


def _repeated_subjects(inputs: AuditInputs) -> Codes | None:
    """Return each row's subject, or None if no subject has several rows."""
    if inputs.subjects is None or inputs.subjects.max(initial=-1) == len(inputs.subjects) - 1:
        return None
    return inputs.subjects


def _score_qualities(inputs: AuditInputs) -> list[list[ScoreQuality] | None]:
    """Describe the scores overall, and then in each grouping."""
    if inputs.scores is None or inputs.labels is None:
        return [None] * (1 + len(inputs.groupings))
    describe = partial(
        describe_scores,
        probabilities=are_probabilities(inputs.scores),
        confidence=inputs.spec.confidence,
    )
    ranking = Ranking.of(inputs.scores, inputs.labels, inputs.weights, _repeated_subjects(inputs))
    return [
        describe(ranking),
        *(describe(ranking.divided(g.groups.codes, len(g.groups.names))) for g in inputs.groupings),
    ]


def _deciding_verdicts(attributes: Sequence[Attribute]) -> Iterator[Verdict]:
    for attribute in attributes:
        deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
        if not deciding:
            yield "undefined"
        for comparison in deciding:
            yield "inconclusive" if comparison.survives_correction is False else comparison.verdict
