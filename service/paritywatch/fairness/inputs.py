"""From a table and a spec to checked arrays. Everything that can be refused is refused here."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.counts import Floats
from paritywatch.fairness.report import Finding
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.grouping import Grouping, read_groupings, references_of
from paritywatch.inputs.groups import read_against
from paritywatch.inputs.ids import read_ids
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.outcomes import read_binary, read_classes
from paritywatch.inputs.values import Codes
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.reporting import input_findings
from paritywatch.table import Table, resolve_column

_LIGHTEST = 1e-30
"""Of a weight, as a share of the largest."""


@dataclass(frozen=True)
class Observations:
    """Every array but `used` has one entry for each row that is used.

    To audit another model on the same rows, `dataclasses.replace` the decisions and the scores.
    """

    spec: AuditSpec
    """With `positive`, `reference` and any `baseline_threshold` filled in."""
    labels: Codes | None
    """1, 0, or -1 where missing. In a multi-class audit, positions in `spec.classes`."""
    decisions: Codes | NDArray[np.bool_]
    """As `labels`, and never missing."""
    scores: Floats | None
    weights: Floats | None
    """Above 0, and scaled so that the largest is 1."""
    subjects: Codes | None
    """Numbered from 0, in the order of their ids."""
    groupings: tuple[Grouping, ...]
    """One for each sensitive column, and last their intersection if the spec asks for it."""
    used: NDArray[np.bool_]
    """Which rows of the table these are."""
    without_prediction: int
    findings: tuple[Finding, ...]
    """What was noticed while reading."""
    baseline_decisions: NDArray[np.bool_] | None = None
    """Those of `spec.baseline_score`."""


def observe(
    table: Table, spec: AuditSpec, *, allow_absent: bool = False, limits: Limits = DEFAULT_LIMITS
) -> Observations:
    """Read and check the columns that the spec names, raising `InputError` if they will not do.

    With `allow_absent`, as for a window of a live system, no rows, a single group or an absent
    reference lead to an `undefined` verdict instead.
    """
    _check_roles(table, spec)
    scores = _read_scores(table, spec.score, spec.threshold)
    labels, decisions, spec, findings = _read_outcomes(table, spec, scores)
    own = spec.baseline_threshold
    baseline_threshold = spec.threshold if own is None else own
    baseline = _read_scores(table, spec.baseline_score, baseline_threshold)
    if baseline is not None:
        spec = spec.model_copy(update={"baseline_threshold": baseline_threshold})
    weights = None if spec.weight is None else _read_weights(table, spec.weight)
    ids = None if spec.subject is None else read_ids(table, spec.subject)

    predicted = decisions >= 0
    for numbers in (scores, baseline):
        if numbers is not None:
            predicted &= ~np.isnan(numbers)
    used = predicted if weights is None else predicted & (weights > 0)
    if not used.any() and not allow_absent:
        raise _nothing_to_audit(table, spec, predicted)
    kept = slice(None) if used.all() else used
    groupings = read_groupings(table, spec, kept, allow_absent=allow_absent, limits=limits)
    return Observations(
        spec=spec.model_copy(update={"reference": references_of(groupings)}),
        labels=None if labels is None else labels[kept],
        decisions=decisions[kept],
        scores=None if scores is None else scores[kept],
        weights=None if weights is None else weights[kept],
        subjects=None if ids is None else _renumber(ids.codes, kept),
        groupings=groupings,
        used=used,
        without_prediction=table.rows - int(np.count_nonzero(predicted)),
        findings=(
            *findings,
            *input_findings.on_threshold(spec, None if scores is None else scores[kept]),
            *input_findings.on_ids(table, spec, ids),
            *(f for g in groupings[: len(spec.sensitive)] for f in input_findings.on_names(g)),
        ),
        baseline_decisions=None if baseline is None else baseline[kept] >= baseline_threshold,
    )


def _check_roles(table: Table, spec: AuditSpec) -> None:
    for name in spec.columns():
        resolve_column(name, table.columns)
    if spec.subject is not None:
        subject = resolve_column(spec.subject, table.columns)
        if subject in (resolve_column(name, table.columns) for name in spec.sensitive):
            raise InputError(
                f"Column {subject!r} is both `subject` and `sensitive`, so each group would be "
                "one person. Name the column of people's ids as `subject`, or leave it out."
            )


def _read_scores(table: Table, name: str | None, threshold: float) -> Floats | None:
    return None if name is None else read_against(table, name, [threshold])


def _read_outcomes(
    table: Table, spec: AuditSpec, scores: Floats | None
) -> tuple[Codes | None, Codes, AuditSpec, list[Finding]]:
    names = [name for name in (spec.label, spec.prediction) if name is not None]
    findings = []
    if spec.classes:
        columns = tuple(read_classes(table, name, spec.classes) for name in names)
    else:
        outcomes = read_binary(table, names, spec.positive)
        findings = input_findings.on_positive(spec, outcomes)
        columns = outcomes.columns
        spec = spec.model_copy(update={"positive": outcomes.positive})
    if spec.prediction is None and scores is not None:
        decisions: Codes = (scores >= spec.threshold).view(np.int8)
    else:
        decisions = columns[-1]
    return None if spec.label is None else columns[0], decisions, spec, findings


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


def _renumber(codes: Codes, kept: slice | NDArray[np.bool_]) -> Codes:
    if isinstance(kept, slice):
        return codes
    occurs = np.bincount(codes[kept]) > 0
    return (np.cumsum(occurs) - 1).astype(codes.dtype)[codes[kept]]


def _nothing_to_audit(table: Table, spec: AuditSpec, predicted: NDArray[np.bool_]) -> InputError:
    if not table.rows:
        return InputError("There are no rows to audit. Send at least one row for each group.")
    if predicted.any():
        return InputError(f"Column {spec.weight!r} gives every row the weight 0. Give some more.")
    names = " and ".join(map(repr, spec.output_columns()))
    return InputError(f"No row has a value in {names}. Fill in the model's output.")
