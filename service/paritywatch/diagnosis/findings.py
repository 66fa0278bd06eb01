"""Findings about how a diagnosis read its columns."""

from collections.abc import Iterator

from paritywatch.diagnosis.features import Categories
from paritywatch.diagnosis.preparation import Prepared
from paritywatch.fairness.report import Finding
from paritywatch.reporting import input_findings
from paritywatch.reporting.format import counted, series

_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "unknown", "missing", "?", "-"}


def findings_of(data: Prepared) -> list[Finding]:
    return [
        *input_findings.on_ids(data.table, data.spec.audit_spec(), data.ids),
        *(finding for grouping in data.groupings for finding in input_findings.on_names(grouping)),
        *_on_placeholders(data),
        *_on_gaps(data),
        *_on_decisions(data),
    ]


def _on_decisions(data: Prepared) -> Iterator[Finding]:
    if data.one_decision:
        yield Finding(code="one_decision", severity="warning", message=data.one_decision)


def _on_placeholders(data: Prepared) -> Iterator[Finding]:
    doubtful = [
        f"{name!r} in {feature.column!r}"
        for feature in data.features
        if isinstance(feature, Categories)
        for name in feature.names
        if name.casefold() in _PLACEHOLDERS
    ]
    if doubtful:
        yield Finding(
            code="value_may_mean_unknown",
            severity="warning",
            message=f"These count as categories: {series(doubtful)}. If they mean 'unknown', list "
            "them in `missing_values`, or `measurement` will not see that they are missing.",
        )


def _on_gaps(data: Prepared) -> Iterator[Finding]:
    gaps = [
        *(("unknown_group", a.column, a.codes, "a group") for a in data.attributes),
        ("unlabeled_rows", data.spec.label, data.labels, "a label"),
    ]
    if output := data.spec.prediction or data.spec.score:
        gaps.append(("without_prediction", output, data.decisions, "a decision"))
    for code, column, codes, what in gaps:
        if absent := int((codes < 0).sum()):
            message = (
                f"Column {column!r} has no value in {counted(absent, 'row')} of {len(codes):,}. "
                f"Each comparison that needs {what} rests on the others."
            )
            severity = "warning" if 10 * absent > len(codes) else "info"
            yield Finding.model_validate({"code": code, "severity": severity, "message": message})
