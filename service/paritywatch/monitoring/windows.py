"""The inputs of an audit, built from a window's stored records or a probe's answers."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import starmap

import numpy as np
import polars as pl

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.fairness import AuditInputs, read_inputs
from paritywatch.fairness.decisions import threshold_for_top
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.values import Value, match_key
from paritywatch.limits import Limits
from paritywatch.monitoring import record_codec
from paritywatch.monitoring.periods import Window, microseconds
from paritywatch.monitoring.record_codec import KnownGroups
from paritywatch.monitoring.spec import RetiredGroups
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import series
from paritywatch.schema import Output
from paritywatch.table import Table

_VERSIONS_LISTED = 20
_ANSWER = "the endpoint's answer"


class VersionRows(Output):
    """The part of a window that one version of the model predicted."""

    model_version: str | None
    """The model version. It is null for rows that came without one."""
    rows: int
    """How many predictions it made."""


class LabelCoverage(Output):
    """The number of a group's predictions that have an outcome so far."""

    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group's name."""
    rows: int
    """The number of the group's predictions in the window."""
    labeled: int
    """The number of those predictions that have an outcome."""
    share: float | None
    """`labeled` ÷ `rows`. It is null for a group without rows."""


def window_inputs(
    records: pl.DataFrame,
    spec: AuditSpec,
    known: KnownGroups,
    limits: Limits,
    retired: RetiredGroups | None = None,
    seen: KnownGroups | None = None,
) -> AuditInputs:
    """Return the audit inputs for a window's stored records.

    It should have the groups that were `seen` before its end, unless they are `retired`.
    """
    table, coded = record_codec.unpack(records, spec, known)
    inputs = read_inputs(table, coded, allow_absent=True, limits=limits)
    filled_in: dict[str, object] = {"reference": inputs.spec.reference}
    if spec.positive is None:
        filled_in["positive"] = inputs.spec.positive
    absent = _absent_groups(inputs, seen or {}, retired or {})
    return replace(
        inputs,
        spec=spec.model_copy(update=filled_in),
        findings=(*inputs.findings, *starmap(_on_absent_groups, absent.items())),
        absent_groups=tuple(f"{g!r} ({column})" for column in absent for g in absent[column]),
    )


def pooled_inputs(
    records: pl.DataFrame,
    spec: AuditSpec,
    known: KnownGroups,
    limits: Limits,
    period: Window,
    length: timedelta,
) -> AuditInputs:
    """Return the audit inputs for a period that spans several windows of this `length`.

    With `top`, each window selects its own highest scores, as it did in its own audit.
    """
    if (top := spec.top) is None:
        return window_inputs(records, spec, known, limits)

    def top_of(windows: float) -> float:
        return top if top < 1 else max(round(top * windows), 1)

    windows = (period.end - period.start) / length
    inputs = window_inputs(records, spec.model_copy(update={"top": top_of(windows)}), known, limits)
    if inputs.scores is None:
        return inputs
    age = microseconds(period.end) - 1 - records["predicted_us"].to_numpy()[inputs.used]
    places = age // (length // timedelta(microseconds=1))
    order, decisions = np.argsort(places), np.zeros(len(places), np.int8)
    distinct, starts = np.unique(places[order], return_index=True)
    for place, rows in zip(distinct, np.split(order, starts[1:]), strict=False):
        weights = None if spec.weight is None or inputs.weights is None else inputs.weights[rows]
        scores, its_top = inputs.scores[rows], top_of(min(windows - place, 1))
        decisions[rows] = scores >= threshold_for_top(scores, its_top, weights)
    return replace(inputs, spec=inputs.spec.model_copy(update={"top": top}), decisions=decisions)


def probe_spec(spec: AuditSpec, threshold: float | None) -> AuditSpec:
    """Return the spec that reads an endpoint's answers as scores or, with `classes`, as classes.

    In a regression they take the place of its one column of output.
    """
    spec = spec.model_copy(
        update={"values": spec.values_for([spec.label, *spec.grouped_columns()])}
    )
    if spec.classes:
        return spec.model_copy(update={"prediction": _ANSWER})
    rule = {} if threshold is None else {"threshold": threshold, "top": None}
    if spec.task == "regression":
        return spec.model_copy(update=_regression_answer(spec, threshold) | rule)
    return spec.model_copy(update={"prediction": None, "score": _ANSWER, **rule})


def _regression_answer(spec: AuditSpec, threshold: float | None) -> dict[str, object]:
    if spec.prediction is not None and spec.score is not None:
        raise InputError(
            "An endpoint answers with one number, so a `probe` cannot stand in for both the "
            "`prediction` and the `score` of this regression."
        )
    if threshold is not None and not spec.on_decisions:
        raise InputError(
            "No criterion of this regression is about decisions, so leave out the probe's "
            "`threshold`."
        )
    return {"score" if spec.prediction is None else "prediction": _ANSWER}


def probe_columns(spec: AuditSpec, threshold: float | None = None) -> list[str]:
    """Return the columns that a probe's dataset must have for the audit."""
    return [name for name in probe_spec(spec, threshold).columns() if name != _ANSWER]


def probe_inputs(table: Table, answers: Floats, spec: AuditSpec, limits: Limits) -> AuditInputs:
    """Return the audit inputs for an endpoint's answers. `spec` comes from `probe_spec`."""
    answered = replace(table, frame=table.frame.with_columns(pl.Series(_ANSWER, answers)))
    return read_inputs(answered, spec, allow_absent=True, limits=limits)


def references_to_fix(inputs: AuditInputs, spec: AuditSpec) -> dict[str, Value]:
    """Return the largest group of each column that has several groups and no reference yet."""
    if spec.compare == "most_favored":
        return {}
    return {
        column: grouping.groups.names[grouping.reference or 0]
        for column, grouping in zip(spec.sensitive, inputs.groupings, strict=False)
        if spec.reference_for(column) is None and len(grouping.groups.names) > 1
    }


def count_versions(records: pl.DataFrame) -> list[VersionRows]:
    """Return the number of rows of each model version, largest first."""
    counts = records["model_version"].value_counts(name="rows")
    ranked = counts.sort("rows", "model_version", descending=[True, False])
    return [VersionRows(**row) for row in ranked.head(_VERSIONS_LISTED).iter_rows(named=True)]


def label_coverage(inputs: AuditInputs, labels: pl.Series | None = None) -> list[LabelCoverage]:
    """Return the label coverage of every group.

    `labels` are those of the stored records, which no `unlabeled` option has filled in.
    """
    if inputs.labels is None:
        return []
    known = inputs.labels >= 0 if labels is None else labels.is_not_null().to_numpy()[inputs.used]
    return [
        LabelCoverage(
            attribute=grouping.name,
            group=name,
            rows=rows,
            labeled=labeled,
            share=labeled / rows if rows else None,
        )
        for grouping in inputs.groupings
        for name, rows, labeled in zip(
            grouping.groups.names,
            grouping.groups.rows().tolist(),
            replace(grouping.groups, codes=grouping.groups.codes[known]).rows().tolist(),
            strict=True,
        )
    ]


def pending_outcomes(spec: AuditSpec, window: Window, due_at: datetime | None) -> Iterator[Finding]:
    """Yield a finding if a schedule counts rows as negative without waiting for their outcomes."""
    if spec.unlabeled == "negative" and due_at is not None and window.end >= due_at:
        yield finding(
            "outcomes_pending",
            "This schedule has no `delay`, so `unlabeled` counts as negative the rows whose event "
            "is still to come. Until it has a `delay` as long as events take to be recorded, only "
            "the selection, true positive and false negative rates raise alerts.",
        )


def window_findings(
    window: Window, retention_cutoff: datetime | None, versions: list[VersionRows]
) -> Iterator[Finding]:
    """Yield findings if the window reaches past the retention period or mixes model versions."""
    if retention_cutoff and window.start < retention_cutoff:
        yield finding(
            "window_past_retention",
            f"Rows from before {retention_cutoff:%Y-%m-%d %H:%M} UTC are past the retention "
            "period, so this audit covers only what the window holds after that.",
        )
    if len(versions) > 1:
        names = [repr(v.model_version) if v.model_version else "no version" for v in versions]
        yield finding(
            "several_model_versions",
            f"The window holds predictions of {series(names)}. Give `model_version` to "
            "audit one alone.",
        )


def _absent_groups(
    inputs: AuditInputs, seen: KnownGroups, retired: RetiredGroups
) -> dict[str, list[str]]:
    """Return the groups that have been seen and the window lacks, for each column."""
    found = {}
    for column, grouping in zip(inputs.spec.sensitive, inputs.groupings, strict=False):
        groups = grouping.groups
        present = [name for name, rows in zip(groups.names, groups.rows(), strict=True) if rows]
        excused = set(map(match_key, [*present, *retired.get(column, [])]))
        absent = [name for name in seen.get(column, []) if name and match_key(name) not in excused]
        if present and absent:
            found[column] = absent
    return found


def _on_absent_groups(column: str, absent: list[str]) -> Finding:
    return finding(
        "groups_absent",
        f"In {column}, this window has no rows of {series(list(map(repr, absent)))}, though the "
        "deployment has had some, so the verdict cannot be `fair`. List a group that is no longer "
        "served in the deployment's `retired_groups`.",
    )
