"""From intervals to verdicts."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.fairness.metrics.counts import Floats
from paritywatch.fairness.report import Estimate, Verdict
from paritywatch.stats.intervals import Interval

_DIGITS = 13
"""Of ratios and differences, so that 0.6 / 0.75 is 0.8 and lies on the band's edge."""


@dataclass(frozen=True)
class Standard:
    """What counts as fair for one criterion."""

    on_difference: bool
    band: tuple[float, float]
    confidence: float


def rounded_ratio(ratio: float) -> float:
    return float(f"{ratio:.{_DIGITS}g}")


def rounded_difference(difference: float) -> float:
    return round(difference, _DIGITS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def estimates(interval: Interval) -> list[Estimate]:
    """One for each group."""
    return list(map(Estimate.of, *(end.tolist() for end in interval)))


def ends(estimate: Estimate) -> tuple[float, float]:
    return (
        -math.inf if estimate.low is None else estimate.low,
        math.inf if estimate.high is None else estimate.high,
    )


def inside(low: Floats | float, high: Floats | float, band: Sequence[float]) -> NDArray[np.bool_]:
    """Whether each interval lies in the band, whose edges are part of it."""
    return np.asarray((low >= band[0]) & (high <= band[1]))


def outside(low: Floats | float, high: Floats | float, band: Sequence[float]) -> NDArray[np.bool_]:
    """Whether each interval lies wholly outside the band."""
    return np.asarray((high < band[0]) | (low > band[1]))


def judge(low: float, high: float, band: Sequence[float]) -> Verdict:
    """The verdict on an interval."""
    if math.isnan(low) or math.isnan(high):
        return "undefined"
    if inside(low, high, band):
        return "fair"
    return "unfair" if outside(low, high, band) else "inconclusive"


def criterion_verdict(components: Collection[Verdict]) -> Verdict:
    order: tuple[Verdict, ...] = ("unfair", "undefined", "inconclusive", "fair")
    return min(components, key=order.index)


def report_verdict(comparisons: Collection[Verdict]) -> Verdict:
    if "unfair" in comparisons:
        return "unfair"
    if set(comparisons) <= {"undefined"}:
        return "undefined"
    return "fair" if set(comparisons) == {"fair"} else "inconclusive"
