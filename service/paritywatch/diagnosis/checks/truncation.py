"""This check looks for groups that lose more steps when sequences are truncated at one length."""

import numpy as np

from paritywatch.diagnosis.checks.definition import CheckDefinition, Requirement, spec_field
from paritywatch.diagnosis.effects import CheckResult, Effect, compare
from paritywatch.diagnosis.estimates import proportions, ratio_of_sums
from paritywatch.diagnosis.preparation import DiagnosisInputs


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare the groups' shares of truncated sequences and of lost steps."""
    length, band = data.spec.length, data.band
    assert length
    # Streams that were recorded together have the same lengths, and are one comparison.
    streams = {stream.values.tobytes(): stream for stream in reversed(data.steps)}
    effects: list[Effect] = []
    reason = ""
    for stream in reversed(streams.values()):
        column, steps = stream.column, np.nan_to_num(stream.values)
        if stream.missing.all():
            return CheckResult(effects, inconclusive_reason=f"No row has a value in {column!r}.")
        for attribute in data.attributes:
            for level in np.flatnonzero(attribute.rows_among(~stream.missing) == 0):
                reason = f"No row of {attribute.describe(int(level))} has a value in {column!r}."
        if steps.max() <= length:
            continue
        cut = np.where(stream.missing, -1, steps > length)
        for attribute in data.attributes:
            what = f"Share of sequences that are cut at {length:,} of {column!r}"
            rates = proportions(attribute, cut)
            effects += compare("cut_rate_ratio", what, rates, band, column=column)
            what = f"Share of {column!r} lost beyond {length:,}"
            lost = ratio_of_sums(attribute, np.maximum(steps - length, 0), steps)
            effects += compare("steps_lost_ratio", what, lost, band, column=column)
    note = "" if effects else f"No sequence is longer than {length:,}."
    return CheckResult(effects, note, reason, is_exact=not effects)


def _has_steps(data: DiagnosisInputs) -> bool:
    return bool(data.steps) or data.spec.length is None


CHECK = CheckDefinition(
    "truncation",
    run,
    requirements=[
        spec_field("length", "where sequences are cut"),
        Requirement("steps", "`steps` (the columns of sequence lengths)", _has_steps),
    ],
    question="cutting the sequences costs one group more",
    found="Cutting the sequences costs one group more, so a model may miss more of what they show.",
    clear="Cutting the sequences costs every group alike.",
    advice="Raise the length, or use a length policy that keeps the whole of each sequence.",
    mitigations=["length_policy"],
)
