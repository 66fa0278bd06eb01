"""Closed-form intervals, on arrays that broadcast. NaN is undefined and infinity is unbounded."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from paritywatch.arrays import Floats, Mask, divide

_WILSON_HOLDS = 0.99
"""The highest confidence at which Wilson's interval is trusted alone. It rests on the normal
curve, whose far tail is much thinner than that of a count of rare events."""
_RARE = 2.5
"""Wilson's interval is too short on the near side of a count below this."""


class Interval(NamedTuple):
    """Values with their lower and upper ends. The last axis has an entry for each group."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def stack(cls, rows: Sequence[Self]) -> Self:
        """Stack intervals on a new first axis."""
        return cls(*map(np.array, zip(*rows, strict=True)))

    def row(self, row: int) -> Self:
        """Take one of the intervals that were stacked."""
        return type(self)(self.value[row], self.low[row], self.high[row])

    def take(self, group: int) -> Self:
        """Take one group, in a shape that broadcasts against the whole."""
        return type(self)(*(end[..., group, None] for end in self))

    def if_defined(self) -> Self:
        """Remove the ends where there is no value."""
        undefined = 0 * self.value
        return type(self)(self.value, self.low + undefined, self.high + undefined)

    def undefined_in(self, groups: Mask) -> Self:
        """Remove the value and the ends of the marked groups."""
        return type(self)(*(np.where(groups, np.nan, each) for each in self))


def wilson(share: Floats, size: Floats, freedom: Floats | None, confidence: float) -> Interval:
    """Return Wilson's score interval, with Student's t if degrees of `freedom` are given.

    With no degrees of freedom it is [0, 1]. At a very high confidence it is widened to hold Clopper
    and Pearson's exact interval.
    """
    tail = (1 - confidence) / 2
    quantile = ndtri(tail)
    if freedom is not None:
        # To use t in place of z is to shrink the size by the square of their ratio.
        size = size * (quantile / stdtrit(freedom, tail)) ** 2

    def lower(p: Floats) -> Floats:
        # The usual root with its numerator rationalized, which is exact at p = 0.
        pull = quantile**2 / size
        end = p**2 / (p + pull / 2 + np.sqrt(pull * (p * (1 - p) + pull / 4)))
        if confidence > _WILSON_HOLDS:
            end = np.fmin(end, betaincinv(p * size, (1 - p) * size + 1, tail))
        return end if freedom is None else np.where(freedom > 0, end, 0 * p)

    with np.errstate(all="ignore"):
        # Rounding must not put an end on the wrong side of a value that is next to 0 or 1.
        return Interval(share, lower(share), np.maximum(1 - lower(1 - share), share))


def with_poisson_bound(share: Interval, size: Floats, confidence: float) -> Interval:
    """Widen Wilson's interval to Poisson's bound where there are only one or two hits or misses.

    This is the modified Wilson interval of Brown, Cai and DasGupta (2001).
    """
    counts = np.array([share.value, 1 - share.value]) * size
    rare = counts < _RARE
    if not rare.any():
        return share
    hits, misses = gammaincinv(np.where(rare, counts, np.nan), 1 - confidence) / size
    return Interval(share.value, np.fmin(share.low, hits), np.fmax(share.high, 1 - misses))


def difference(first: Interval, second: Interval, correlation: Floats | float = 0) -> Interval:
    """Subtract by MOVER, which is Newcombe's method, with the term for correlated estimates."""

    def margin(a: Floats, b: Floats) -> Floats:
        squared = a**2 + b**2 - 2 * correlation * a * b
        return np.where(np.isinf(a + b), np.inf, np.sqrt(np.maximum(squared, 0)))

    with np.errstate(invalid="ignore", over="ignore"):
        value = first.value - second.value
        return Interval(
            value,
            value - margin(first.value - first.low, second.high - second.value),
            value + margin(first.high - first.value, second.value - second.low),
        )


def ratio(first: Interval, second: Interval, correlation: Floats | float = 0) -> Interval:
    """Divide by MOVER-R: the ratios R at which the interval of first − R·second includes 0."""

    def lower(top: Interval, bottom: Interval) -> Floats:
        below, above = top.value - top.low, bottom.high - bottom.value
        # The smaller root of a·R² − 2b·R + c, in the form that stays finite when a is 0.
        a = bottom.value**2 - above**2
        # Below 0, b would cancel the square root. Raising it to 0 only widens the interval.
        b = np.maximum(top.value * bottom.value - correlation * below * above, 0)
        c = top.low * (top.value + below)
        root = c / (b + np.sqrt(np.maximum(b**2 - a * c, 0)))
        return np.where((c == 0) | np.isinf(above), 0 * top.value * bottom.value, root)

    with np.errstate(all="ignore"):
        value = divide(first.value, second.value)
        return Interval(value, lower(first, second), 1 / lower(second, first))
