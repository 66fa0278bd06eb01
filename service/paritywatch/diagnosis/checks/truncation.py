"""Steps of sequences that each group loses when they are cut at one length."""

import numpy as np

from paritywatch.diagnosis.checks.definition import Definition, Need, named
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import shares, shares_of_units
from paritywatch.diagnosis.preparation import DiagnosisInputs


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    length, band = data.spec.length, Tolerance.ratio(data.spec.tolerances.ratio)
    assert length
    # Streams that were recorded together have the same lengths, and are one comparison.
    streams = {stream.values.tobytes(): stream for stream in reversed(data.steps)}
    effects: list[Effect] = []
    doubt = ""
    for stream in reversed(streams.values()):
        column, steps = stream.column, np.nan_to_num(stream.values)
        if stream.missing.all():
            return Examination(effects, doubt=f"No row has a value in {column!r}.")
        for attribute in data.attributes:
            for part in np.flatnonzero(attribute.rows_among(~stream.missing) == 0):
                doubt = f"No row of {attribute.describe(int(part))} has a value in {column!r}."
        if steps.max() <= length:
            continue
        cut = np.where(stream.missing, -1, steps > length)
        for attribute in data.attributes:
            what = f"Share of sequences that are cut at {length:,} of {column!r}"
            effects += compare("cut_rate_ratio", what, shares(attribute, cut), band, column=column)
            what = f"Share of {column!r} lost beyond {length:,}"
            lost = shares_of_units(attribute, np.maximum(steps - length, 0), steps)
            effects += compare("steps_lost_ratio", what, lost, band, column=column)
    note = "" if effects else f"No sequence is longer than {length:,}."
    return Examination(effects, note, doubt, is_exact=not effects)


CHECK = Definition(
    "truncation",
    examine,
    needs=[
        named("length", "where sequences are cut"),
        Need(
            "steps",
            "`steps` (the columns of sequence lengths)",
            lambda data, _: bool(data.steps) or data.spec.length is None,
        ),
    ],
    question="cutting the sequences costs one group more",
    found="Cutting the sequences costs one group more, so a model may miss more of what they show.",
    clear="Cutting the sequences costs every group alike.",
    advice="Raise the length, or use a length policy that keeps the whole of each sequence.",
    mitigations=["length_policy"],
)
