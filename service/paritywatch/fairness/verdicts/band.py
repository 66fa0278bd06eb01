"""The band of values that count as fair, and the verdict on an interval."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Floats, Mask
from paritywatch.fairness.change.report import JudgedOn
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Comparison, Verdict
from paritywatch.reporting.format import number, quantity

DIGITS = 13
"""Ratios and differences are rounded to this, so that 0.6 / 0.75 is 0.8 and on the band's edge."""


@dataclass(frozen=True)
class FairnessBand:
    """The ratios to the reference, or the differences from it, that count as fair."""

    judged_on: JudgedOn
    edges: tuple[float, float]
    unit: float = 1
    """The difference that counts as much as a ratio's distance of 1 from parity."""

    @classmethod
    def of(cls, criterion: CriterionName, ratios: Sequence[float]) -> Self:
        """Return a criterion's band: its own tolerance if it has one, or else a spec's ratios."""
        if (tolerance := CRITERIA[criterion].tolerance) is None:
            return cls("ratio", (ratios[0], ratios[1]))
        return cls("difference", (-tolerance, tolerance))

    @classmethod
    def of_mean(cls, rate: RateName, ratios: Sequence[float], spread: float) -> Self:
        """Return the band of a regression's measure, given the outcome's spread.

        A signed measure may differ by the share of that spread by which a ratio may differ from 1.
        """
        if RATES[rate].bounds[0] == 0:
            return cls("ratio", (ratios[0], ratios[1]))
        tolerance = float(f"{min(1 - ratios[0], ratios[1] - 1) * spread:.3g}")
        return cls("difference", (0.0 - tolerance, tolerance), spread or 1)

    @classmethod
    def used_by(cls, comparison: Comparison) -> Self:
        """Return the band that a report's comparison was judged against."""
        return cls(comparison.judged_on, (comparison.band[0], comparison.band[1]))

    @property
    def parity(self) -> float:
        """The value at which two groups are alike."""
        return 1 if self.judged_on == "ratio" else 0

    def against_reference(self, rates: Floats, reference: int) -> Floats:
        """Compare the groups on the last axis. A ratio to 0 is infinite, unless both are 0."""
        if self.judged_on == "difference":
            return rates - rates[..., reference, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            return rates / rates[..., reference, None]

    def rounded(self, value: float) -> float:
        """Round away floating-point error."""
        return rounded_ratio(value) if self.judged_on == "ratio" else rounded_difference(value)

    def write(self, value: float) -> str:
        """Write a ratio or a difference so that it can be read against the band."""
        edges = (*self.edges, self.parity)
        return number(value, edges) if self.unit == 1 else quantity(value, edges)

    def contains(self, value: float) -> bool | None:
        """Tell whether a value is in the band, or return None if it is NaN."""
        return None if math.isnan(value) else bool(self.edges[0] <= value <= self.edges[1])

    def from_parity(self, value: float) -> float:
        """Return the signed distance from parity, which for a ratio is its logarithm."""
        if self.judged_on == "difference":
            return value / self.unit
        return math.log(value) if value > 0 else -math.inf

    def distance(self, value: float | None) -> float:
        """Return the distance from parity, or -1 if there is no value."""
        return -1 if value is None or math.isnan(value) else abs(self.from_parity(value))


def rounded_ratio(ratio: float) -> float:
    """Round to `DIGITS` significant digits."""
    return float(f"{ratio:.{DIGITS}g}")


def rounded_difference(difference: float) -> float:
    """Round to `DIGITS` decimals."""
    return round(difference, DIGITS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def inside(low: Floats | float, high: Floats | float, band: Sequence[float]) -> Mask:
    """Tell whether each interval lies in the band, whose edges are part of it."""
    return np.asarray((low >= band[0]) & (high <= band[1]))


def outside(low: Floats | float, high: Floats | float, band: Sequence[float]) -> Mask:
    """Tell whether each interval lies wholly outside the band."""
    return np.asarray((high < band[0]) | (low > band[1]))


def judge(low: float, high: float, band: Sequence[float]) -> Verdict:
    """Return `fair` for an interval inside the band, and `unfair` for one wholly outside it."""
    if math.isnan(low) or math.isnan(high):
        return "undefined"
    if inside(low, high, band):
        return "fair"
    return "unfair" if outside(low, high, band) else "inconclusive"


def criterion_verdict(components: Collection[Verdict]) -> Verdict:
    """Combine the verdicts of a criterion's rates. It is fair only if all of them are."""
    order: tuple[Verdict, ...] = ("unfair", "undefined", "inconclusive", "fair")
    return min(components, key=order.index)


def report_verdict(comparisons: Collection[Verdict]) -> Verdict:
    """Combine the verdicts of all deciding comparisons."""
    if "unfair" in comparisons:
        return "unfair"
    if set(comparisons) <= {"undefined"}:
        return "undefined"
    return "fair" if set(comparisons) == {"fair"} else "inconclusive"
