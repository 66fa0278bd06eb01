"""A report's comparisons: each criterion, for each group against its reference."""

from collections.abc import Callable
from functools import cache

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.report import Comparison, Component, StrataDetail
from paritywatch.fairness.verdicts.band import rounded_difference
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Case, Judgment
from paritywatch.fairness.verdicts.planning import subjects_needed
from paritywatch.fairness.verdicts.reasons import explain
from paritywatch.reporting.estimate import UNDEFINED, Estimate


def describe_comparisons(
    judgment: Judgment, measured: Measurements, strata: Callable[[Gap], StrataDetail] | None
) -> list[Comparison]:
    """Describe an attribute's cases. With strata, `strata` gives each one's own estimates."""
    component = cache(lambda gap: _component(gap, judgment))

    def comparison(case: Case) -> Comparison:
        gap = headline(case, judgment)
        hardest = judgment.hardest([gap, *case.gaps]) if gap in judgment.power else None
        first, power = component(gap), hardest and judgment.power[hardest]
        in_band = {each.within_band for each in case.gaps}
        survives = None
        if case.deciding and case.verdict == "unfair":
            survives = judgment.survives(gap)
        return Comparison(
            criterion=case.criterion,
            group=gap.names[0],
            reference=gap.names[1],
            rate=gap.rate,
            class_name=gap.class_name,
            ratio=first.ratio,
            difference=first.difference,
            judged_on=gap.band.judged_on,
            band=list(gap.band.edges),
            within_band=False if False in in_band else None if None in in_band else True,
            verdict=case.verdict,
            reason=first.reason,
            subjects_needed=hardest and subjects_needed(hardest, judgment.power[hardest]),
            power=power,
            deciding=case.deciding,
            survives_correction=survives,
            components=list(map(component, case.gaps)),
            strata=strata and strata(gap),
        )

    return list(map(comparison, judgment.cases[measured]))


def headline(case: Case, judgment: Judgment) -> Gap:
    """Return the gap that gave a case its verdict.

    Of several, it is one that survives the correction, and then the furthest from parity.
    """
    causes = [gap for gap in case.gaps if gap.verdict == case.verdict]
    return max(
        causes,
        key=lambda gap: (
            judgment.survives(gap),
            gap.within_band is False,
            gap.band.distance(gap.judged[0]),
        ),
    )


def ratio_and_difference(gap: Gap) -> tuple[Estimate, Estimate]:
    """Return a gap's ratio, which is undefined if the rate can be negative, and its difference."""
    difference, *ends = gap.estimates.difference
    bounds = gap.judged if gap.band.judged_on == "ratio" else gap.estimates.ratio
    ratio = Estimate.of(*bounds) if gap.has_ratio else UNDEFINED
    return ratio, Estimate.of(rounded_difference(difference), *ends)


def _component(gap: Gap, judgment: Judgment) -> Component:
    ratio, difference = ratio_and_difference(gap)
    return Component(
        rate=gap.rate,
        class_name=gap.class_name,
        reference=gap.names[1],
        group_rate=Estimate.of(*gap.estimates.own),
        reference_rate=Estimate.of(*gap.estimates.other),
        ratio=ratio,
        difference=difference,
        within_band=gap.within_band,
        verdict=gap.verdict,
        reason=explain(gap, judgment.power.get(gap)),
    )
