"""One subject on both sides of a split."""

from dataclasses import replace

import numpy as np

from paritywatch.diagnosis.checks.definition import SUBJECT, Definition, named
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, exactly
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.reporting.format import counted, series


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    assert data.split
    assert data.ids
    column = data.split.column
    if len(data.split.names) < 2:
        return Examination([], doubt=f"Column {column!r} puts every row on the same side.")
    sides = data.divide(column, data.split.names, data.split.codes)
    shared = np.bincount(sides.clusters.subject, minlength=len(data.ids.names)) > 1
    if not shared.any():
        return Examination([], is_exact=True)

    who = series([repr(name[:60]) for name in data.ids.names.filter(shared)])
    effect = Effect(
        "shared_subjects",
        f"Share of subjects with rows on several sides of {column!r}",
        exactly(float(shared.mean())),
        Tolerance.up_to(0),
        column=column,
        remark=f"That is {shared.sum():,} of {counted(len(shared), 'subject')}: {who}.",
    )
    leaked, rows = sides.rows_among(shared[data.subjects]), sides.rows_among(sides.codes >= 0)
    return Examination(
        [
            effect,
            *(
                replace(
                    effect,
                    measure="rows_of_shared_subjects",
                    words=f"Share of the rows of {name!r} whose subject is on another side too",
                    at=exactly(float(some / every)),
                    tolerance=None,
                    remark="",
                )
                for name, some, every in zip(sides.names, leaked, rows, strict=True)
            ),
        ]
    )


CHECK = Definition(
    "subject_leakage",
    examine,
    needs=[SUBJECT, named("split", "which side each row is on")],
    question="a subject is on both sides of the split",
    found="Some subjects are on both sides of the split. A model can recognize them, so its test "
    "results may flatter it.",
    clear="No subject is on both sides of the split.",
    advice="Split by subject, so that all of a person's rows are on one side, and evaluate again.",
    mitigations=["split_by_subject"],
)
