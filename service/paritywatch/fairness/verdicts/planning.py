"""How many subjects would settle a gap, and what the present sample could have detected.

Both are planned for a stated true ratio around the two groups' pooled rate. The observed ratio
plays no part, since in a small sample it is mostly noise.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Floats, divide
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import PowerAnalysis
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.reporting.estimate import finite
from paritywatch.stats.intervals import Interval
from paritywatch.stats.power import POWER, Spread, chance_below, effective_size

_ROUND = [10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90]
_SIZES = np.array([0, *(size * 10**power for power in range(5) for size in _ROUND)], np.float64)
"""The numbers of subjects in each group that are tried. The 0 stands for the present sample."""
_STEPS = np.linspace(0, 1, 41)
_HIGHEST_RATIO = 100
_MEDIAN_LEVEL = 0.5
"""Effective sizes are read from intervals at this level, where Student's t is nearly normal."""


def analyze_power(gaps: Sequence[Gap], confidence: float | None = None) -> dict[Gap, PowerAnalysis]:
    """Plan for each gap. Those on one scale are planned together, which is much faster.

    A `confidence` replaces the spec's. Effective sizes are then read at that level, since far out
    in the tail few subjects or rare events cost much more than they do near the middle.
    """
    alike = defaultdict(list)
    for gap in gaps:
        alike[RATES[gap.rate].bounds, gap.band].append(gap)
    found: dict[Gap, PowerAnalysis] = {}
    with np.errstate(all="ignore"):
        for its_gaps in alike.values():
            found |= zip(its_gaps, _Plans(its_gaps, confidence).analyses(), strict=True)
    return found


class _Plans:
    """Gaps with the same bounds and band. Arrays have the axes (gap, value that is tried)."""

    def __init__(self, gaps: Sequence[Gap], confidence: float | None) -> None:
        first, self.rates = gaps[0], [gap.rate for gap in gaps]
        self.band, self.spec, self.negligible = first.band, first.spec, first.negligible
        self.bounds = RATES[first.rate].bounds
        self.confidence, level = confidence or self.spec.confidence, confidence or _MEDIAN_LEVEL
        sides = self.to_share(np.array([gap.at(level)[:2] for gap in gaps]).T[..., None])
        self.sizes = effective_size(Interval(*sides), level)
        self.pooled = divide((sides[0] * self.sizes).sum(axis=0), self.sizes.sum(axis=0))
        if confidence is not None:  # An alert is about the reference's rate as it stands.
            self.pooled = sides[0][1]
        self.subjects = np.array([gap.subjects for gap in gaps]).T[..., None]

    def to_share(self, rate: Floats) -> Floats:
        """Map a rate onto the range 0 to 1, where it is treated as a proportion."""
        low, high = self.bounds
        return 1 - 1 / (1 + rate) if math.isinf(high) else (rate - low) / (high - low)

    def to_rate(self, share: Floats) -> Floats:
        """Undo `to_share`."""
        low, high = self.bounds
        return share / (1 - share) if math.isinf(high) else low + share * (high - low)

    def analyses(self) -> list[PowerAnalysis]:
        """Find the smallest size that suffices, and the smallest gaps that are caught."""
        base, (low, high) = self.to_rate(self.pooled), self.band.edges
        grown = self.sizes * np.maximum(_SIZES / self.subjects, 1)
        settles = np.maximum(*self._chances(self.spec.planned_ratio * base, grown)) >= POWER
        each = np.where(settles.any(axis=1), _SIZES[settles.argmax(axis=1)], np.nan)
        if self.band.judged_on == "ratio":
            highest = np.fmin(self.bounds[1] / base, _HIGHEST_RATIO)
            below, above = low * _STEPS + 0 * base, high * (highest / high) ** _STEPS
        else:
            below, above = (
                edge + (bound - base - edge) * _STEPS
                for edge, bound in zip(self.band.edges, self.bounds, strict=True)
            )
        lower = np.floor(100 * np.fmax.reduce(self._caught(below, base), axis=1) + 1e-6) / 100
        upper = np.ceil(100 * np.fmin.reduce(self._caught(above, base), axis=1) - 1e-6) / 100
        return [
            PowerAnalysis(
                rate=rate,
                planned_ratio=self.spec.planned_ratio,
                subjects_each=None if math.isnan(size) else int(size),
                detectable_below=finite(least),
                detectable_above=finite(most),
            )
            for rate, size, least, most in zip(
                self.rates, each.tolist(), lower.tolist(), upper.tolist(), strict=True
            )
        ]

    def _caught(self, gaps: Floats, base: Floats) -> Floats:
        """Keep the true gaps that the present sample would call unfair, and make the rest NaN."""
        own = gaps * base if self.band.judged_on == "ratio" else gaps + base
        return np.where(self._chances(own, self.sizes)[1] >= POWER, gaps, np.nan)

    def _chances(self, rate: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Return the chances of `fair` and of `unfair`, if the group's true rate is `rate`."""
        share = self.to_share(rate)
        share = np.where(share > 1 + 1e-9, np.nan, np.clip(share, 0, 1))
        own, other = (
            Spread.of(each, size, self.confidence, self.to_rate)
            for each, size in zip((share, self.pooled), sizes, strict=True)
        )
        if self.band.judged_on == "ratio":
            low, high = map(other.times, self.band.edges)
            fair, unfair = _within(own, low, high, 0)
        else:
            fair, unfair = _within(own, other, other, self.band.edges[1])
        if not self.negligible:
            return fair, unfair
        small, large = _within(own, other, other, self.negligible)
        return np.maximum(fair, small), np.minimum(unfair, large)


def _within(own: Spread, low: Spread, high: Spread, margin: float) -> tuple[Floats, Floats]:
    """Return the chances of lying surely between `low` − margin and `high` + margin, and beyond."""
    inside = chance_below(low, own, margin) + chance_below(own, high, margin) - 1
    return inside, chance_below(own, low, -margin) + chance_below(high, own, -margin)


def subjects_needed(gap: Gap, power: PowerAnalysis) -> int | None:
    """Return the subjects that both groups need in all, or None if no more are known to help."""
    each = power.subjects_each
    return sum(max(each, present) for present in gap.subjects) if each else None
