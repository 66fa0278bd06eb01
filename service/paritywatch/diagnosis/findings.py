"""This module reports findings about how a diagnosis read its columns."""

from collections.abc import Iterator

from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Numbers
from paritywatch.reporting import input_findings, role_findings
from paritywatch.reporting.findings import Finding, on_missing
from paritywatch.reporting.format import counted
from paritywatch.reporting.selection_findings import on_missing_values, on_selection


def findings_of(data: DiagnosisInputs) -> list[Finding]:
    """List what a reader should know about the columns before trusting the checks."""
    spec = data.spec
    numbers = {each.column: each.values for each in data.features if isinstance(each, Numbers)}
    if spec.score is not None and data.scores is not None:
        numbers[spec.score] = data.scores
    return [
        *(on_selection(data.selection, spec) if data.selection else ()),
        *on_missing_values(
            data.table, spec, [*spec.binary_columns(), spec.score, spec.subject, spec.count]
        ),
        *role_findings.on_models(data.table, spec),
        *role_findings.on_codes(numbers, spec),
        *input_findings.on_ids(data.table, data.spec, data.ids),
        *(finding for grouping in data.groupings for finding in input_findings.on_names(grouping)),
        *input_findings.on_placeholders(data.features),
        *_on_missing_values(data),
        *filter(None, [data.one_decision, data.selective_labels]),
    ]


def _on_missing_values(data: DiagnosisInputs) -> Iterator[Finding]:
    columns = [
        *(("unknown_group", a.column, a.codes, "a group") for a in data.attributes),
        ("unlabeled_rows", data.spec.label, data.labels, "a label"),
    ]
    if output := data.spec.prediction or data.spec.score:
        columns.append(("without_prediction", output, data.decisions, "a decision"))
    for code, column, codes, what in columns:
        if absent := int((codes < 0).sum()):
            message = (
                f"Column {column!r} has no value in {counted(absent, 'row')} of {len(codes):,}. "
                f"Each comparison that needs {what} rests on the others."
            )
            yield on_missing(code, absent, len(codes), message)
