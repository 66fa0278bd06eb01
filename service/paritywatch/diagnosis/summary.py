"""This module writes a diagnosis's summary: the largest cause and gap first, then every check."""

from collections.abc import Iterator, Sequence

from paritywatch.diagnosis.gaps.causes import surely_affects
from paritywatch.diagnosis.report import Cause, Check, ExplainedGap
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.reporting.format import series


def summarize(
    spec: DiagnosisSpec,
    checks: Sequence[Check],
    causes: Sequence[Cause],
    gaps: Sequence[ExplainedGap],
) -> str:
    """Write the summary, given the causes and the gaps in their order."""
    return " ".join(
        [*_largest(spec, causes, gaps), *_statuses(checks, causes), *_caveat(causes, gaps)]
    )


def _largest(
    spec: DiagnosisSpec, causes: Sequence[Cause], gaps: Sequence[ExplainedGap]
) -> Iterator[str]:
    if causes and surely_affects(causes[0]):
        yield f"The largest cause that could be sized is {causes[0].code}. {causes[0].description}"
    elif not causes:
        yield "The checks found no source of this gap." if gaps else "No source of bias was found."
    if gaps:
        yield gaps[0].description
        if spec.has_output and spec.effect is None:
            yield "Name the decision's `effect` to lead with the error that harms people."
    if harmless := [cause.code for cause in causes if cause.harmless]:
        yield f"Present, but harming nobody that these rows show: {series(harmless)}."


def _statuses(checks: Sequence[Check], causes: Sequence[Cause]) -> Iterator[str]:
    if causes:
        yield f"Found: {', '.join(cause.code for cause in causes)}."
    for status in ("inconclusive", "clear", "not_checked"):
        if codes := ", ".join(check.code for check in checks if check.status == status):
            yield f"{status.replace('_', ' ').capitalize()}: {codes}."


def _caveat(causes: Sequence[Cause], gaps: Sequence[ExplainedGap]) -> Iterator[str]:
    if any(gap.parts or gap.split for gap in gaps):
        yield (
            "The shares are accounting, and not proof of cause. A gap that a feature accounts for "
            "can still be unfair."
        )
    elif causes:
        yield "Data can point to a cause, but not prove it."
