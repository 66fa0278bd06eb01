"""Each criterion, for each group against the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from paritywatch.fairness.metrics.criteria import CRITERIA, Criterion, CriterionName
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.report import Comparison
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import Standard, criterion_verdict
from paritywatch.fairness.verdicts.components import Judged, judge_rate
from paritywatch.fairness.verdicts.disparities import Disparity, IsSure


@dataclass(frozen=True)
class _Case:
    """A comparison that still awaits the correction, which depends on all the others."""

    criterion: CriterionName
    group: int
    name: str
    standard: Standard
    deciding: bool
    parts: list[Judged]


def compare(
    attributes: Sequence[Measurements], spec: AuditSpec
) -> tuple[list[list[Comparison]], IsSure]:
    """The comparisons of each attribute, and a test of whether a gap among them is sure."""
    cases = [_cases(measured, spec) for measured in attributes]
    # Bonferroni's correction. Criteria that share a rate make one test of it, not two.
    tests = {
        (attribute, case.group, part.component.rate, part.component.class_name)
        for attribute, its_cases in enumerate(cases)
        for case in its_cases
        for part in case.parts
        if case.deciding and part.component.verdict != "undefined"
    }
    corrected = 1 - (1 - spec.confidence) / len(tests) if len(tests) > 1 else spec.confidence

    def is_sure(gap: Disparity) -> bool:
        its_cases = cases[[each.grouping.name for each in attributes].index(gap.attribute.name)]
        parts = (p for case in its_cases if case.name == gap.comparison.group for p in case.parts)
        return next(p for p in parts if p.component == gap.component).differs_at(corrected)

    return [[_comparison(case, corrected) for case in its_cases] for its_cases in cases], is_sure


def standard_of(criterion: Criterion, spec: AuditSpec) -> Standard:
    if criterion.tolerance is None:
        return Standard(False, (spec.band[0], spec.band[1]), spec.confidence)
    return Standard(True, (-criterion.tolerance, criterion.tolerance), spec.confidence)


def _cases(measured: Measurements, spec: AuditSpec) -> list[_Case]:
    if len(measured.rows) < 2:
        return []
    judged = cache(partial(judge_rate, measured))
    cases = []
    for name, criterion in CRITERIA.items():
        if criterion.needs_labels and spec.label is None:
            continue
        standard = standard_of(criterion, spec)
        parts = [
            judged(rate, class_name, standard)
            for rate in criterion.rates
            for class_name in measured.views(rate)
        ]
        for group in parts[0]:
            # An empty cell of an intersection has nobody to be unfair to.
            deciding = name in spec.criteria and measured.rows[group] > 0
            group_name = measured.grouping.groups.names[group]
            its_parts = [part[group] for part in parts]
            cases.append(_Case(name, group, group_name, standard, deciding, its_parts))
    return cases


def _comparison(case: _Case, corrected: float) -> Comparison:
    components = [part.component for part in case.parts]
    ranked = sorted(case.parts, key=lambda p: (p.component.within_band is not False, -p.distance))
    headline = ranked[0].component
    verdict = criterion_verdict([component.verdict for component in components])
    causes = [part for part in ranked if part.component.verdict == verdict]
    cause = _awaited(causes) if verdict == "inconclusive" else causes[0]
    in_band = {component.within_band for component in components}
    survives = None
    if case.deciding and verdict == "unfair":
        survives = any(part.unfair_at(corrected) for part in causes)
    return Comparison(
        criterion=case.criterion,
        group=case.name,
        rate=headline.rate,
        class_name=headline.class_name,
        ratio=headline.ratio,
        difference=headline.difference,
        judged_on="difference" if case.standard.on_difference else "ratio",
        band=list(case.standard.band),
        within_band=False if False in in_band else None if None in in_band else True,
        verdict=verdict,
        reason=cause.component.reason,
        subjects_needed=cause.subjects_needed,
        deciding=case.deciding,
        survives_correction=survives,
        components=components,
    )


def _awaited(open_parts: Sequence[Judged]) -> Judged:
    """The part that the verdict waits for: the first to prove unfair, or the last to prove fair."""

    def wait(part: Judged) -> float:
        return part.subjects_needed or float("inf")

    beyond = [part for part in open_parts if part.component.within_band is False]
    return min(beyond, key=wait) if beyond else max(open_parts, key=wait)
