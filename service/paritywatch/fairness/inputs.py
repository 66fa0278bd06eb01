"""From a table and a spec to checked arrays. Everything that can be refused is refused here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats, Mask, Rows, renumber
from paritywatch.errors import InputError
from paritywatch.fairness import reading_findings
from paritywatch.fairness.decisions import threshold_for_top
from paritywatch.fairness.quantities import Quantities, read_quantity
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.columns import SearchColumn, read_search_columns
from paritywatch.inputs.grouping import Grouping, read_groupings, references_of
from paritywatch.inputs.groups import Groups
from paritywatch.inputs.ids import read_subjects
from paritywatch.inputs.numbers import read_against, read_numbers
from paritywatch.inputs.outcomes import read_binary, read_classes, refuse_quantity
from paritywatch.inputs.selection import select_rows
from paritywatch.inputs.strata import read_strata
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.reporting import input_findings, role_findings
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.selection_findings import on_missing_values, on_selection
from paritywatch.stats.sorted_values import SortedValues
from paritywatch.table import Table, resolve_column

_LIGHTEST = 1e-30
"""Of a weight, as a share of the largest."""


@dataclass(frozen=True)
class AuditInputs:
    """An audit's columns as checked arrays.

    Every array but `used` has one entry for each row that is used. To audit another model on the
    same rows, `dataclasses.replace` the decisions and the scores.
    """

    spec: AuditSpec
    """The spec, with `positive`, `reference` and any `baseline_threshold` filled in."""
    labels: Codes | None
    """Each is 1, 0, or -1 if missing. In a multi-class audit, it is a position in `classes`. In a
    regression, it says whether the outcome reaches the threshold of `quantities`."""
    decisions: Codes | Mask
    """These are coded as `labels` are, and never missing. If the spec makes none, all are 0."""
    scores: Floats | None
    """A higher score is always the more positive: with `lower_is_positive` they are negated. A
    regression without a score has its predictions here."""
    weights: Floats | None
    """These are above 0, and scaled so that the largest is 1."""
    subjects: Codes | None
    """Subjects are numbered from 0, in the order of their ids."""
    groupings: tuple[Grouping, ...]
    """There is one for each sensitive column, and last their intersection if it is asked for."""
    used: Mask
    """Which rows these are, of those that `select_rows` makes of the table."""
    without_prediction: int
    findings: tuple[Finding, ...]
    """What was noticed while reading."""
    baseline_decisions: Mask | None = None
    """The decisions that follow from `spec.baseline_score`."""
    baseline_scores: Floats | None = None
    """The values of `spec.baseline_score`, negated as `scores` are."""
    threshold: float | None = None
    """The lowest of `scores` that is a positive decision, unless a column gives the decisions."""
    strata: Groups | None = None
    """Each row's stratum, which is never unknown."""
    quantities: Quantities | None = None
    """A regression's outcomes and predictions, if it has a label."""
    search_columns: tuple[SearchColumn, ...] = ()
    absent_groups: tuple[str, ...] = ()
    """Groups that the model is known to serve and these rows lack, each named for a sentence."""

    source_rows: Rows | None = None
    """With `where` or `count`, each entry of `used` has its index in the table here."""

    @property
    def given_scores(self) -> Floats | None:
        """The scores as the table has them, whichever way is positive."""
        return (
            -self.scores if self.scores is not None and self.spec.lower_is_positive else self.scores
        )

    @cached_property
    def sorted_scores(self) -> SortedValues | None:
        """The scores in ascending order. One sort serves all of an audit."""
        return None if self.scores is None else SortedValues.of(self.scores)

    @cached_property
    def sorted_baseline_scores(self) -> SortedValues | None:
        """The baseline's scores in ascending order."""
        return None if self.baseline_scores is None else SortedValues.of(self.baseline_scores)

    @cached_property
    def repeated_subjects(self) -> Codes | None:
        """Each row's subject, or None if no subject has several rows."""
        if self.subjects is None or self.subjects.max(initial=-1) == len(self.subjects) - 1:
            return None
        return self.subjects


def read_inputs(
    table: Table, spec: AuditSpec, *, allow_absent: bool = False, limits: Limits = DEFAULT_LIMITS
) -> AuditInputs:
    """Read and check the columns that the spec names, raising `InputError` if they will not do.

    With `allow_absent`, as for a window of a live system, no rows, a single group or an absent
    reference lead to an `undefined` verdict instead.
    """
    for name in spec.columns():
        resolve_column(name, table.columns)
    selection = select_rows(table, spec, limits)
    table = selection.table
    own = spec.baseline_threshold
    baseline_threshold = spec.threshold if own is None else own
    scores = _read_scores(table, spec.score_column, spec.threshold)
    baseline = _read_scores(table, spec.baseline_score, baseline_threshold)
    labels, predictions, spec, findings = _read_outcomes(table, spec)
    outcomes, estimates = (
        None if name is None or spec.task != "regression" else read_quantity(table, name, spec)
        for name in (spec.label, spec.prediction)
    )
    weights = None if spec.weight is None else _read_weights(table, spec.weight)
    ids = read_subjects(table, spec)

    predicted = np.ones(table.rows, bool) if predictions is None else predictions >= 0
    for numbers in (scores, baseline, estimates):
        if numbers is not None:
            predicted &= ~np.isnan(numbers)
    used = predicted if weights is None else predicted & (weights > 0)
    if not used.any() and not allow_absent:
        raise _nothing_to_audit(table, spec, predicted)
    kept = slice(None) if used.all() else used
    weights = None if weights is None else weights[kept]
    subjects = None if ids is None else ids.codes if used.all() else renumber(ids.codes[kept])
    groupings = read_audit_groupings(table, spec, kept, allow_absent=allow_absent, limits=limits)
    numeric = {spec.score_column: scores, spec.baseline_score: baseline}
    if spec.task == "regression":
        numeric |= {spec.label: outcomes, spec.prediction: estimates}
    findings += reading_findings.on_numbers(table, spec, numeric, stored=allow_absent)
    findings += role_findings.on_models(table, spec)
    if single := [name for name in spec.sensitive if name not in (g.name for g in groupings)]:
        findings += reading_findings.on_single_groups(single)
        spec = spec.without_sensitive(single)

    sign = spec.score_sign
    scores, baseline = (s if s is None else _oriented(s[kept], sign) for s in (scores, baseline))

    def threshold_of(scores: Floats, chosen: float | None) -> float:
        if chosen is None and spec.top is not None:
            return threshold_for_top(scores, spec.top, weights)
        return sign * (spec.threshold if chosen is None else chosen)

    threshold = None
    if predictions is not None:
        decisions = predictions[kept]
    elif scores is not None and spec.makes_decisions:
        threshold = threshold_of(scores, None)
        decisions = (scores >= threshold).view(np.int8)
    else:
        decisions = np.zeros(np.count_nonzero(used), np.int8)
    labels = None if labels is None else labels[kept]
    unit_weights = weights if spec.unit == "row" else _one_for_each_subject(subjects, weights)
    quantities = None
    if outcomes is not None:
        estimated = None if estimates is None else estimates[kept]
        quantities = Quantities.of(outcomes[kept], estimated, decisions, unit_weights, spec)
        labels = quantities.labels(lower_is_positive=spec.lower_is_positive)
    filled_in: dict[str, object] = {}
    if spec.compare == "reference":
        filled_in["reference"] = references_of(groupings)
    if baseline is not None and spec.top is None:
        filled_in["baseline_threshold"] = baseline_threshold
    ungrouped = [spec.label, *spec.output_columns(), spec.weight, spec.subject, spec.count]
    return AuditInputs(
        spec=spec.model_copy(update=filled_in),
        labels=labels,
        decisions=decisions,
        scores=scores,
        weights=unit_weights,
        subjects=subjects,
        groupings=groupings,
        used=used,
        without_prediction=table.rows - int(np.count_nonzero(predicted)),
        findings=(
            *findings,
            *on_selection(selection, spec),
            *on_missing_values(table, spec, ungrouped),
            *input_findings.on_ids(table, spec, ids),
            *(f for g in groupings[: len(spec.sensitive)] for f in input_findings.on_names(g)),
        ),
        baseline_decisions=None if baseline is None else baseline >= threshold_of(baseline, own),
        baseline_scores=baseline,
        threshold=threshold,
        strata=read_strata(table, spec.strata, spec, kept, limits) if spec.strata else None,
        quantities=quantities,
        source_rows=selection.source_rows,
        search_columns=read_search_columns(table, spec, kept, limits),
    )


def read_audit_groupings(
    table: Table,
    spec: AuditSpec,
    kept: slice | Mask = slice(None),
    *,
    allow_absent: bool,
    limits: Limits,
) -> tuple[Grouping, ...]:
    """Read the groups that an audit compares."""
    return read_groupings(
        table,
        spec,
        kept,
        intersections=spec.intersections,
        classes=len(spec.classes or [True]),
        allow_absent=allow_absent,
        skip_single=True,
        limits=limits,
    )


def _read_scores(table: Table, name: str | None, threshold: float) -> Floats | None:
    return None if name is None else read_against(table, name, [threshold])


def _oriented(scores: Floats, sign: int) -> Floats:
    return scores if sign > 0 else -scores


def _read_outcomes(
    table: Table, spec: AuditSpec
) -> tuple[Codes | None, Codes | None, AuditSpec, list[Finding]]:
    """Read the classes of label and prediction, and fill in the spec's positive value."""
    if spec.task == "regression":
        return None, None, spec, []
    names = [name for name in (spec.label, spec.prediction) if name is not None]
    findings: list[Finding] = []
    if spec.classes:
        columns = tuple(read_classes(table, name, spec.classes) for name in names)
    else:
        try:
            outcomes = read_binary(table, names, spec.positive)
        except InputError:
            if spec.label is not None:
                refuse_quantity(table, spec.label)
            raise
        findings += reading_findings.on_positive(spec, outcomes)
        columns = outcomes.columns
        spec = spec.model_copy(update={"positive": outcomes.positive})
    labels = None if spec.label is None else columns[0]
    if labels is not None and spec.unlabeled == "negative":
        findings += reading_findings.on_assumed_labels(spec, labels)
        labels = np.maximum(labels, 0)
    return labels, None if spec.prediction is None else columns[-1], spec, findings


def _one_for_each_subject(subjects: Codes | None, weights: Floats | None) -> Floats | None:
    """Divide each row's weight by the number of its subject's rows."""
    if subjects is None or not len(subjects):
        return weights
    shares = (1 if weights is None else weights) / np.bincount(subjects)[subjects]
    return np.asarray(shares / shares.max())


def _read_weights(table: Table, name: str) -> Floats:
    weights = read_numbers(table, name)
    invalid = ~(np.isfinite(weights) & (weights >= 0))
    if invalid.any():
        row = int(invalid.argmax())
        held = "no weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
        raise InputError(
            f"Column {name!r} holds {held} at {table.locate(row)}. Give every row a weight of 0 "
            "or more; 0 leaves the row out."
        )
    # Weights are squared later, which would overflow or vanish at an extreme scale.
    if not weights.any():
        return weights
    scaled: Floats = weights / weights.max()
    problem = "which is nothing beside the largest weight. Check both, or give it the weight 0."
    table.refuse_cells(name, pl.Series((weights > 0) & (scaled < _LIGHTEST)), problem)
    return scaled


def _nothing_to_audit(table: Table, spec: AuditSpec, predicted: Mask) -> InputError:
    if not table.rows:
        return InputError("There are no rows to audit. Send at least one row for each group.")
    if predicted.any():
        return InputError(f"Column {spec.weight!r} gives every row the weight 0. Give some more.")
    names = " and ".join(map(repr, spec.output_columns()))
    return InputError(f"No row has a value in {names}. Fill in the model's output.")
