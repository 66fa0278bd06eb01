"""Each criterion, for each group against the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.report import Comparison
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import FairnessBand, criterion_verdict
from paritywatch.fairness.verdicts.components import JudgedComponent, judge_rate
from paritywatch.fairness.verdicts.disparities import Disparity, IsSure
from paritywatch.stats.multiplicity import bonferroni


@dataclass(frozen=True)
class _Uncorrected:
    """A comparison that still awaits the correction, which depends on all the others."""

    criterion: CriterionName
    group: int
    name: str
    band: FairnessBand
    deciding: bool
    parts: list[JudgedComponent]


def compare(
    attributes: Sequence[Measurements], spec: AuditSpec
) -> tuple[list[list[Comparison]], IsSure]:
    """Return each attribute's comparisons, and a test of whether a gap is significant."""
    cases = [_cases(measured, spec) for measured in attributes]
    # Criteria that share a rate make one test of it, not two.
    tests = {
        (attribute, case.group, part.component.rate, part.component.class_name)
        for attribute, its_cases in enumerate(cases)
        for case in its_cases
        for part in case.parts
        if case.deciding and part.component.verdict != "undefined"
    }
    corrected = bonferroni(1 - spec.confidence, len(tests))

    def is_sure(gap: Disparity) -> bool:
        its_cases = cases[[each.grouping.name for each in attributes].index(gap.attribute.name)]
        parts = (p for case in its_cases if case.name == gap.comparison.group for p in case.parts)
        return next(p for p in parts if p.component == gap.component).differs_at(corrected)

    return [[_comparison(case, corrected) for case in its_cases] for its_cases in cases], is_sure


def _cases(measured: Measurements, spec: AuditSpec) -> list[_Uncorrected]:
    if len(measured.rows) < 2:
        return []
    judged = cache(partial(judge_rate, measured))
    cases = []
    for name, criterion in CRITERIA.items():
        if criterion.needs_labels and spec.label is None:
            continue
        band = FairnessBand.of(name, spec.band)
        parts = [
            judged(rate, class_name, band, spec.confidence)
            for rate in criterion.rates
            for class_name in measured.views(rate)
        ]
        for group in parts[0]:
            # An empty cell of an intersection has nobody to be unfair to.
            deciding = name in spec.criteria and measured.rows[group] > 0
            group_name = measured.grouping.groups.names[group]
            its_parts = [part[group] for part in parts]
            cases.append(_Uncorrected(name, group, group_name, band, deciding, its_parts))
    return cases


def _comparison(case: _Uncorrected, corrected: float) -> Comparison:
    components = [part.component for part in case.parts]
    ranked = sorted(case.parts, key=lambda p: (p.component.within_band is not False, -p.distance))
    headline = ranked[0].component
    verdict = criterion_verdict([component.verdict for component in components])
    causes = [part for part in ranked if part.component.verdict == verdict]
    cause = _pending_component(causes) if verdict == "inconclusive" else causes[0]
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
        judged_on=case.band.judged_on,
        band=list(case.band.edges),
        within_band=False if False in in_band else None if None in in_band else True,
        verdict=verdict,
        reason=cause.component.reason,
        subjects_needed=cause.subjects_needed,
        deciding=case.deciding,
        survives_correction=survives,
        components=components,
    )


def _pending_component(open_parts: Sequence[JudgedComponent]) -> JudgedComponent:
    """The verdict waits for the first component to prove unfair, or the last to prove fair."""

    def wait(part: JudgedComponent) -> float:
        return part.subjects_needed or float("inf")

    beyond = [part for part in open_parts if part.component.within_band is False]
    return min(beyond, key=wait) if beyond else max(open_parts, key=wait)
