"""One rate of each group, judged against the same rate of the reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Component
from paritywatch.fairness.verdicts import reasons
from paritywatch.fairness.verdicts.band import (
    FairnessBand,
    inside,
    judge,
    outside,
    rounded_difference,
    rounded_ratio,
)
from paritywatch.reporting.estimate import UNDEFINED, Estimate, estimates
from paritywatch.stats.statistic import GROWTH


@dataclass(frozen=True)
class JudgedComponent:
    """A component, with what else its criterion needs to know of it."""

    component: Component
    distance: float
    """The distance from parity, as `FairnessBand.distance` gives it."""
    subjects_needed: int | None
    unfair_at: Callable[[float], bool]
    """Whether the interval at that confidence lies wholly outside the band."""
    differs_at: Callable[[float], bool]
    """Whether it excludes parity."""


def judge_rate(
    measured: Measurements, rate: RateName, class_name: str | None, band: FairnessBand, level: float
) -> dict[int, JudgedComponent]:
    """Judge every group but the reference, at the confidence `level`. The keys are positions."""
    names, reference = measured.grouping.groups.names, measured.grouping.reference or 0
    view, edges, on_ratio = measured.views(rate)[class_name], band.edges, band.judged_on == "ratio"
    row, contrast = view.names.index(rate), view.rates
    at = contrast.ratio if on_ratio else contrast.difference
    rates = estimates(contrast.own(level).row(row))
    differences, judged = (
        np.array(each(level).row(row)).T.tolist() for each in (contrast.difference, at)
    )

    def subjects_needed(group: int) -> int | None:
        low, high = (end[:, group] for end in at(level, True).row(row)[1:])
        settles = inside(low, high, edges) | outside(low, high, edges)
        subjects = measured.subjects[group] + measured.subjects[reference]
        return _round_up(subjects * GROWTH[settles.argmax()]) if settles.any() else None

    def excludes(values: Sequence[float], group: int, confidence: float) -> bool:
        _, low, high = at(confidence).row(row)
        return judge(low[group], high[group], values) == "unfair"

    def judge_group(group: int) -> JudgedComponent:
        gap, *gap_ends = differences[group]
        value, low, high = judged[group]
        gap = rounded_difference(gap)
        if not on_ratio:
            value, ratio = gap, UNDEFINED
        else:
            # Against a rate of 0 the ratio has no value, yet it is outside any band.
            value = math.inf if gap > 0 and math.isnan(value) else rounded_ratio(value)
            ratio = Estimate.of(value, low, high)
        verdict = judge(low, high, edges)
        needed = subjects_needed(group) if verdict == "inconclusive" else None
        pair = reasons.Pair(
            rate,
            class_name,
            (names[group], names[reference]),
            (rates[group].value, rates[reference].value),
            (measured.subjects[group], measured.subjects[reference]),
        )
        component = Component(
            rate=rate,
            class_name=class_name,
            group_rate=rates[group],
            reference_rate=rates[reference],
            ratio=ratio,
            difference=Estimate.of(gap, *gap_ends),
            within_band=band.contains(value),
            verdict=verdict,
            reason=reasons.explain(pair, (value, low, high), band, level, verdict, needed),
        )
        unfair_at, differs_at = (
            partial(excludes, each, group) for each in (edges, [band.parity] * 2)
        )
        return JudgedComponent(component, band.distance(value), needed, unfair_at, differs_at)

    return {group: judge_group(group) for group in range(len(names)) if group != reference}


def _round_up(subjects: float) -> int:
    """Round up to two significant digits, which is all that a projection is good for."""
    step: int = 10 ** max(0, int(math.log10(subjects)) - 1)
    return math.ceil(subjects / step) * step
