"""One rate of each group, judged against the same rate of the reference."""

import math
from dataclasses import dataclass

import numpy as np

from paritywatch.fairness import reasons
from paritywatch.fairness.intervals import Interval
from paritywatch.fairness.measurements import GROWTH, Measurements
from paritywatch.fairness.rates import RateName
from paritywatch.fairness.report import Component, Estimate
from paritywatch.fairness.uncertainty import AtConfidence
from paritywatch.fairness.verdicts import (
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
    interval: AtConfidence
    """Of what is judged, for all groups."""


def judge_rate(
    measured: Measurements, rate: RateName, class_name: str | None, standard: Standard
) -> dict[int, Judged]:
    """By position, every group but the reference."""
    names, reference = measured.grouping.groups.names, measured.grouping.reference or 0
    contrast, level = measured.views(rate)[class_name].rates[rate], standard.confidence
    rates, difference = estimates(contrast.rate(level)), contrast.difference(level)
    interval = difference if standard.on_difference else contrast.ratio(level)
    settles = inside(*interval[1:], standard.band) | outside(*interval[1:], standard.band)
    differences, judged = _as_observed(difference), _as_observed(interval)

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
        verdict = judge(low, high, standard.band)
        needed = None
        if verdict == "inconclusive" and settles[:, group].any():
            subjects = measured.subjects[group] + measured.subjects[reference]
            needed = _round_up(subjects * GROWTH[settles[:, group].argmax()])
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
            within_band=None if math.isnan(value) else bool(inside(value, value, standard.band)),
            verdict=verdict,
            reason=reasons.explain(pair, (value, low, high), standard, verdict, needed),
        )
        at = contrast.difference if standard.on_difference else contrast.ratio
        return Judged(component, _distance(value, standard), needed, at)

    return {group: judge_group(group) for group in range(len(names)) if group != reference}


def _as_observed(interval: Interval) -> list[list[float]]:
    """Each group's value, low and high, without the projections."""
    rows: list[list[float]] = np.array(
        [interval.value, interval.low[0], interval.high[0]]
    ).T.tolist()
    return rows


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
