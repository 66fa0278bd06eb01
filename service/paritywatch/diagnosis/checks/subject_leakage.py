"""This check looks for subjects that are on both sides of a split."""

import numpy as np

from paritywatch.diagnosis.checks.definition import SUBJECT, CheckDefinition, spec_field
from paritywatch.diagnosis.effects import CheckResult, Effect, Tolerance, exactly
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.reporting.format import counted, series

_LOCATED = 5
"""This many subjects are pointed out by their first row. A report never quotes an id."""


def run(data: DiagnosisInputs) -> CheckResult:
    """Count the subjects that have rows on more than one side."""
    assert data.split
    assert data.ids
    column = data.split.column
    if len(data.split.names) < 2:
        return CheckResult.inconclusive(f"Column {column!r} puts every row on the same side.")
    sides = data.partition(column, data.split.names, data.split.codes)
    shared = np.bincount(sides.clusters.subject, minlength=len(data.ids.names)) > 1
    if not shared.any():
        return CheckResult([], is_exact=True)

    firsts = np.sort(np.unique(data.subjects, return_index=True)[1][shared])
    where = series([data.table.locate(int(row)) for row in firsts[:_LOCATED]])
    effect = Effect(
        "shared_subjects",
        f"Share of subjects with rows on several sides of {column!r}",
        exactly(float(shared.mean())),
        Tolerance.up_to(0),
        column=column,
        remark=f"That is {shared.sum():,} of {counted(len(shared), 'subject')}. "
        f"For example, see {where}.",
    )
    leaked, rows = sides.rows_among(shared[data.subjects]), sides.rows_among(sides.codes >= 0)
    effects = [effect]
    for name, share in zip(sides.names, leaked / rows, strict=True):
        words = f"Share of the rows of {name!r} whose subject is on another side too"
        at = exactly(float(share))
        effects.append(Effect("rows_of_shared_subjects", words, at, None, column=column))
    return CheckResult(effects)


CHECK = CheckDefinition(
    "subject_leakage",
    run,
    requirements=[SUBJECT, spec_field("split", "which side each row is on")],
    question="a subject is on both sides of the split",
    found="Some subjects are on both sides of the split. A model can recognize them, so its test "
    "results may be optimistic.",
    clear="No subject is on both sides of the split.",
    advice="Split by subject, so that all of a person's rows are on one side, and evaluate again.",
    mitigations=["split_by_subject"],
)
