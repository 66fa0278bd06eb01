"""How many subjects would settle a gap, and what the present sample could have detected.

Both are planned for a stated true ratio around the two groups' pooled rate. The observed ratio
plays no part, since in a small sample it is mostly noise.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from paritywatch.arrays import Floats, divide
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import PowerAnalysis
from paritywatch.fairness.verdicts.band import rounded_ratio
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
        alike[RATES[gap.rate].is_mean, RATES[gap.rate].bounds, gap.band].append(gap)
    found: dict[Gap, PowerAnalysis] = {}
    with np.errstate(all="ignore"):
        for (is_mean, _, _), its_gaps in alike.items():
            plans = (_MeanPlans if is_mean else _RatePlans)(its_gaps, confidence)
            found |= zip(its_gaps, plans.analyses(), strict=True)
    return found


class _Plans(ABC):
    """Gaps with the same bounds and band. Arrays have the axes (gap, value that is tried)."""

    base: Floats
    """The two groups' pooled rate."""
    sizes: Floats
    """The number of independent observations in each of the two groups, on a first axis."""
    precision: float = 0.01
    """Detectable gaps are rounded outward to a multiple of this."""

    def __init__(self, gaps: Sequence[Gap], confidence: float | None) -> None:
        first, self.rates = gaps[0], [gap.rate for gap in gaps]
        self.confidence = confidence or first.spec.confidence
        self.band, self.spec, self.negligible = first.band, first.spec, first.negligible
        self.bounds = RATES[first.rate].bounds
        self.subjects = np.array([gap.subjects for gap in gaps]).T[..., None]

    @abstractmethod
    def spreads(self, rate: Floats, sizes: Floats) -> tuple[Spread, Spread]:
        """Describe both groups' estimates, if the first has this true rate and the other `base`."""

    def planned(self) -> Floats:
        """Return the group's rate at the planned ratio."""
        return self.spec.planned_ratio * self.base

    def tried(self) -> tuple[Floats, Floats]:
        """Return the true gaps to try below the band, and above it."""
        base, (low, high) = self.base, self.band.edges
        if self.band.judged_on == "ratio":
            highest = np.fmin(self.bounds[1] / base, _HIGHEST_RATIO)
            return low * _STEPS + 0 * base, high * (highest / high) ** _STEPS
        below, above = (
            edge + (bound - base - edge) * _STEPS
            for edge, bound in zip(self.band.edges, self.bounds, strict=True)
        )
        return below, above

    def analyses(self) -> list[PowerAnalysis]:
        """Find the smallest size that suffices, and the smallest gaps that are caught."""
        grown = self.sizes * np.maximum(_SIZES / self.subjects, 1)
        settles = np.maximum(*self._chances(self.planned(), grown)) >= POWER
        each = np.where(settles.any(axis=1), _SIZES[settles.argmax(axis=1)], np.nan)
        below, above = np.hsplit(self._caught(np.hstack(self.tried())) / self.precision, 2)
        lower = np.floor(np.fmax.reduce(below, axis=1) + 1e-6) * self.precision
        upper = np.ceil(np.fmin.reduce(above, axis=1) - 1e-6) * self.precision
        return [
            PowerAnalysis(
                rate=rate,
                planned_ratio=self.spec.planned_ratio,
                subjects_each=None if math.isnan(size) else int(size),
                detectable_below=finite(rounded_ratio(least)),
                detectable_above=finite(rounded_ratio(most)),
            )
            for rate, size, least, most in zip(
                self.rates, each.tolist(), lower.tolist(), upper.tolist(), strict=True
            )
        ]

    def _caught(self, gaps: Floats) -> Floats:
        """Keep the true gaps that the present sample would call unfair, and make the rest NaN."""
        own = gaps * self.base if self.band.judged_on == "ratio" else gaps + self.base
        return np.where(self._chances(own, self.sizes)[1] >= POWER, gaps, np.nan)

    def _chances(self, rate: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Return the chances of `fair` and of `unfair`, if the group's true rate is `rate`."""
        own, other = self.spreads(rate, sizes)
        if self.band.judged_on == "ratio":
            low, high = map(other.times, self.band.edges)
            fair, unfair = _within(own, low, high, 0)
        else:
            fair, unfair = _within(own, other, other, self.band.edges[1])
        if not self.negligible:
            return fair, unfair
        small, large = _within(own, other, other, self.negligible)
        return np.maximum(fair, small), np.minimum(unfair, large)


class _RatePlans(_Plans):
    """Rates that follow from counts, which are treated as proportions."""

    def __init__(self, gaps: Sequence[Gap], confidence: float | None) -> None:
        super().__init__(gaps, confidence)
        level = confidence or _MEDIAN_LEVEL
        shares = self._to_share(_sides(gaps, level))
        self.sizes = effective_size(Interval(*shares), level)
        self.pooled = divide((shares[0] * self.sizes).sum(axis=0), self.sizes.sum(axis=0))
        if confidence is not None:  # An alert is about the reference's rate as it stands.
            self.pooled = shares[0][1]
        self.base = self._to_rate(self.pooled)

    def spreads(self, rate: Floats, sizes: Floats) -> tuple[Spread, Spread]:
        share = self._to_share(rate)
        share = np.where(share > 1 + 1e-9, np.nan, np.clip(share, 0, 1))
        own, other = (
            Spread.of(each, size, self.confidence, self._to_rate)
            for each, size in zip((share, self.pooled), sizes, strict=True)
        )
        return own, other

    def _to_share(self, rate: Floats) -> Floats:
        """Map a rate onto the range 0 to 1."""
        low, high = self.bounds
        return 1 - 1 / (1 + rate) if math.isinf(high) else (rate - low) / (high - low)

    def _to_rate(self, share: Floats) -> Floats:
        low, high = self.bounds
        return share / (1 - share) if math.isinf(high) else low + share * (high - low)


class _MeanPlans(_Plans):
    """A regression's means. Their standard errors and skewness shrink as the groups grow."""

    def __init__(self, gaps: Sequence[Gap], confidence: float | None) -> None:
        super().__init__(gaps, confidence)
        values, low, high = _sides(gaps, _MEDIAN_LEVEL)
        self.sizes = self.subjects.astype(np.float64)
        self.base = divide((values * self.sizes).sum(axis=0), self.sizes.sum(axis=0))
        errors = np.minimum(values - low, high - values) / ndtri((1 + _MEDIAN_LEVEL) / 2)
        _, low, high = _sides(gaps, self.confidence)
        self.observed = np.array([errors, values - low, high - values])
        if self.band.judged_on == "ratio":
            self.observed = divide(self.observed, values)  # Errors scatter in step with their size.
        else:
            self.precision = 10.0 ** (math.floor(math.log10(self.band.edges[1])) - 1)

    def planned(self) -> Floats:
        if self.band.judged_on == "ratio":
            return super().planned()
        return self.base + (self.spec.planned_ratio - 1) * self.band.unit

    def tried(self) -> tuple[Floats, Floats]:
        if self.band.judged_on == "ratio":
            return super().tried()
        above = self.band.edges[1] * _HIGHEST_RATIO**_STEPS + 0 * self.base
        return -above, above

    def spreads(self, rate: Floats, sizes: Floats) -> tuple[Spread, Spread]:
        shrunk, z = np.sqrt(self.sizes / sizes), ndtri((1 + self.confidence) / 2)
        error = self.observed[0] * shrunk
        # What a margin has beyond the normal one comes from skewness, and falls with the size.
        below, above = z * error + (self.observed[1:] - z * self.observed[0]) * shrunk**2
        own, other = (
            Spread(value, *(each[side] * scale for each in (below, above, error)))
            for side, value in enumerate((rate, self.base))
            for scale in [value if self.band.judged_on == "ratio" else 1]
        )
        return own, other


def _sides(gaps: Sequence[Gap], confidence: float) -> Floats:
    """Return both groups' estimates, on the axes (bound, side, gap, 1)."""
    return np.array([gap.at(confidence)[:2] for gap in gaps]).T[..., None]


def _within(own: Spread, low: Spread, high: Spread, margin: float) -> tuple[Floats, Floats]:
    """Return the chances of lying surely between `low` − margin and `high` + margin, and beyond."""
    inside = chance_below(low, own, margin) + chance_below(own, high, margin) - 1
    return inside, chance_below(own, low, -margin) + chance_below(high, own, -margin)


def subjects_needed(gap: Gap, power: PowerAnalysis) -> int | None:
    """Return the subjects that both groups need in all, or None if no more are known to help."""
    each = power.subjects_each
    return sum(max(each, present) for present in gap.subjects) if each else None
