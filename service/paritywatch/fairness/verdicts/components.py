"""One rate of each group, judged against the same rate of the reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rate_intervals import GROWTH
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Component, Estimate
from paritywatch.fairness.verdicts import reasons
from paritywatch.fairness.verdicts.band import (
    Standard,
    estimates,
    inside,
    judge,
    outside,
    rounded_difference,
    rounded_ratio,
)


@dataclass(frozen=True)
class Judged:
    """A component, with what else its criterion needs to know of it."""

    component: Component
    distance: float
    """From parity: on a log scale for a ratio, and -1 where there is no value."""
    subjects_needed: int | None
    unfair_at: Callable[[float], bool]
    """Whether the interval at that confidence lies wholly outside the band."""
    differs_at: Callable[[float], bool]
    """Whether it excludes parity."""


def judge_rate(
    measured: Measurements, rate: RateName, class_name: str | None, standard: Standard
) -> dict[int, Judged]:
    """By position, every group but the reference."""
    names, reference = measured.grouping.groups.names, measured.grouping.reference or 0
    view, level, band = measured.views(rate)[class_name], standard.confidence, standard.band
    row, contrast = view.names.index(rate), view.rates
    at = contrast.difference if standard.on_difference else contrast.ratio
    rates = estimates(contrast.rate(level).row(row))
    differences, judged = (
        np.array(each(level).row(row)).T.tolist() for each in (contrast.difference, at)
    )

    def subjects_needed(group: int) -> int | None:
        low, high = (end[:, group] for end in at(level, True).row(row)[1:])
        settles = inside(low, high, band) | outside(low, high, band)
        subjects = measured.subjects[group] + measured.subjects[reference]
        return _round_up(subjects * GROWTH[settles.argmax()]) if settles.any() else None

    parity = (0, 0) if standard.on_difference else (1, 1)

    def excludes(values: Sequence[float], group: int, confidence: float) -> bool:
        _, low, high = at(confidence).row(row)
        return judge(low[group], high[group], values) == "unfair"

    def judge_group(group: int) -> Judged:
        gap, *gap_ends = differences[group]
        value, low, high = judged[group]
        gap = rounded_difference(gap)
        if standard.on_difference:
            value, ratio = gap, Estimate(value=None, low=None, high=None)
        else:
            # Against a rate of 0 the ratio has no value, yet it is outside any band.
            value = math.inf if gap > 0 and math.isnan(value) else rounded_ratio(value)
            ratio = Estimate.of(value, low, high)
        verdict = judge(low, high, band)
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
            within_band=None if math.isnan(value) else band[0] <= value <= band[1],
            verdict=verdict,
            reason=reasons.explain(pair, (value, low, high), standard, verdict, needed),
        )
        unfair_at, differs_at = partial(excludes, band, group), partial(excludes, parity, group)
        return Judged(component, _distance(value, standard), needed, unfair_at, differs_at)

    return {group: judge_group(group) for group in range(len(names)) if group != reference}


def _distance(value: float, standard: Standard) -> float:
    if math.isnan(value):
        return -1
    if standard.on_difference:
        return abs(value)
    return abs(math.log(value)) if value else math.inf


def _round_up(subjects: float) -> int:
    """To two significant digits, which is all that a projection is good for."""
    step: int = 10 ** max(0, int(math.log10(subjects)) - 1)
    return math.ceil(subjects / step) * step
