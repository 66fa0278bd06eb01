"""From an audit's inputs to its report."""

from collections.abc import Iterator
from dataclasses import replace

from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.change.report import Change
from paritywatch.fairness.explain import (
    decision_caveats,
    hidden_gaps,
    input_caveats,
    model_findings,
    regression_caveats,
    sample_caveats,
    sample_findings,
    strata_caveats,
)
from paritywatch.fairness.explain.summary import summarize
from paritywatch.fairness.explain.worst_served import describe_worst_served, rank_disadvantages
from paritywatch.fairness.inputs import AuditInputs, read_inputs
from paritywatch.fairness.metrics.group_results import describe_groups
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.median_split import MedianSplit
from paritywatch.fairness.metrics.scores import score_qualities
from paritywatch.fairness.metrics.thresholds import ThresholdGrid
from paritywatch.fairness.provenance import provenance_of
from paritywatch.fairness.report import Attribute, Report, RowTally, ScoreQuality
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.results import search_subgroups
from paritywatch.fairness.suppression.hiding import hide_small_counts
from paritywatch.fairness.verdicts.comparisons import describe_comparisons, headline
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.strata import StrataBreakdown
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.reporting.estimate import finite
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
    observations: AuditInputs,
    *,
    data_sha256: str | None = None,
    confidence: float | None = None,
    labeling: Labeling | None = None,
) -> Report:
    """Measure and judge. This refuses nothing: `read_inputs` has done that.

    A `confidence` replaces the spec's, so that the same rows can be judged again without reading
    them again. `labeling` is for rows whose labels were gathered under other decisions than these.
    """
    inputs = observations
    if confidence is not None:
        inputs = replace(inputs, spec=inputs.spec.model_copy(update={"confidence": confidence}))
    report, _ = report_and_judgment(inputs, data_sha256, labeling)
    return hide_small_counts(report, inputs)


def report_and_judgment(
    inputs: AuditInputs, data_sha256: str | None = None, labeling: Labeling | None = None
) -> tuple[Report, Judgment]:
    """Build a report, and keep its gaps, which alerts judge again at a higher confidence.

    This report still has its small counts, so `hide_small_counts` must see it before it is stored.
    """
    spec, used, labeling = inputs.spec, len(inputs.decisions), labeling or Labeling.of(inputs)
    everyone = Measurements.of_everyone(inputs, labeling)
    measured = [Measurements.of(inputs, grouping, labeling) for grouping in inputs.groupings]
    overall_scores, *scores = score_qualities(inputs, [everyone, *measured])
    split = MedianSplit.of(inputs)
    (overall,) = describe_groups(everyone, overall_scores, [None], spec, split)
    judgment = Judgment.of(measured, spec, inputs.absent_groups)
    breakdowns = {}
    if inputs.strata is not None:
        breakdowns = {
            each: StrataBreakdown(each, inputs.strata, _shown_gaps(judgment, each))
            for each in measured
        }
    grid = ThresholdGrid.of(inputs)
    attributes = [
        _attribute(judgment, each, its_scores, breakdowns.get(each), grid, split)
        for each, its_scores in zip(measured, scores, strict=True)
    ]
    rows = RowTally(
        received=len(inputs.used),
        used=used,
        unlabeled=overall.unlabeled,
        without_prediction=inputs.without_prediction,
        zero_weight=len(inputs.used) - used - inputs.without_prediction,
    )
    step = _since_baseline(inputs, judgment, labeling)
    searched = search_subgroups(inputs, everyone, labeling)
    caveats = [
        *decision_caveats.on_decisions(inputs, overall),
        *sample_caveats.on_sample(inputs, labeling, measured),
        *regression_caveats.on_regression(inputs, overall, judgment),
        *hidden_gaps.on_hidden_gaps(judgment, inputs),
        *strata_caveats.on_strata(judgment, breakdowns),
    ]
    findings = [
        *(caveat.finding for caveat in caveats),
        *inputs.findings,
        *sample_findings.on_sample(rows, measured, spec),
        *model_findings.on_model(overall, attributes, judgment, step),
        *searched.findings,
    ]
    findings.sort(key=lambda finding: finding.severity != "warning")
    ranked = rank_disadvantages(judgment, [caveat.gap for caveat in caveats if caveat.gap])
    caveats += input_caveats.stated(inputs.findings)
    sign = spec.score_sign
    report = Report(
        schema_version=SCHEMA_VERSION,
        verdict=judgment.verdict,
        summary=summarize(judgment, overall, ranked, caveats, findings, step, searched.sentence),
        worst_served=describe_worst_served(ranked),
        subgroups=searched.subgroups,
        search=searched.search,
        rows=rows,
        overall=overall,
        attributes=attributes,
        threshold=None if inputs.threshold is None else finite(sign * inputs.threshold + 0.0),
        outcome_threshold=inputs.quantities.threshold if inputs.quantities else None,
        median_score=finite(split.median) if split else None,
        thresholds=grid.given_thresholds if grid else [],
        change=step,
        findings=findings,
        provenance=provenance_of(inputs, data_sha256),
    )
    return report, judgment


def _shown_gaps(judgment: Judgment, measured: Measurements) -> Iterator[Gap]:
    """Yield the gaps whose strata a comparison lists or a caveat looks into."""
    for case in judgment.cases[measured]:
        yield from case.gaps if case.deciding else [headline(case, judgment)]


def _attribute(
    judgment: Judgment,
    measured: Measurements,
    scores: list[ScoreQuality] | None,
    strata: StrataBreakdown | None,
    grid: ThresholdGrid | None,
    split: MedianSplit | None,
) -> Attribute:
    grouping, reference = measured.grouping, judgment.reference(measured)
    comparisons = describe_comparisons(judgment, measured, strata.describe if strata else None)
    verdicts = judgment.group_verdicts(measured)
    return Attribute(
        columns=list(grouping.columns),
        reference=None if reference is None else grouping.groups.names[reference],
        unknown_rows=len(grouping.groups.codes) - sum(measured.rows),
        groups=describe_groups(
            measured, scores, verdicts, judgment.spec, split, judgment.favored(measured)
        ),
        comparisons=comparisons,
        threshold_curves=grid.curves(measured, reference or 0) if grid and comparisons else [],
        settled_share=judgment.settled_share(measured),
    )


def _since_baseline(inputs: AuditInputs, judgment: Judgment, labeling: Labeling) -> Change | None:
    if inputs.baseline_decisions is None:
        return None
    groupings = [replace(m.grouping, reference=judgment.reference(m)) for m in judgment.cases]
    after = replace(inputs, groupings=tuple(groupings))
    before = replace(after, decisions=inputs.baseline_decisions, scores=None)
    return change(before, after, labeling=labeling)
