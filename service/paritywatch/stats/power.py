"""The power of a comparison of two proportions, which is judged by Wilson's intervals and MOVER.

This works on plain floats, since a report asks it about one pair at a time.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple, Self

POWER = 0.8
_NORMAL = NormalDist()
_BISECTIONS = 16


class Sample(NamedTuple):
    """A true proportion, and the number of independent rows from which it is estimated."""

    share: float
    n_eff: float

    @classmethod
    def behind(cls, share: float, low: float, high: float, confidence: float) -> Self:
        """Return the sample whose Wilson interval is as wide as this one.

        Its size carries over whatever subjects and weights have cost.
        """
        end = high if share < 0.5 else low
        return cls(share, critical_value(confidence) ** 2 * end * (1 - end) / (end - share) ** 2)

    def ends(self, z: float) -> tuple[float, float]:
        """Return the ends of Wilson's interval around the true proportion."""
        pull = z * z / self.n_eff
        margin = math.sqrt(pull * (self.share * (1 - self.share) + pull / 4))
        middle = self.share + pull / 2
        return (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)


class Spread(NamedTuple):
    """A true value, the margins of its interval and its standard error."""

    value: float
    below: float
    above: float
    error: float

    @classmethod
    def of(cls, sample: Sample, z: float, scale: Callable[[float], float]) -> Self:
        """Describe the estimate of an increasing function `scale` of a proportion."""
        value, (low, high) = scale(sample.share), map(scale, sample.ends(z))
        near_low, near_high = map(scale, sample.ends(1))
        return cls(value, value - low, high - value, (near_high - near_low) / 2)

    def times(self, factor: float) -> Self:
        """Multiply the estimate by a positive number."""
        return type(self)(*(factor * each for each in self))


def critical_value(confidence: float) -> float:
    """Return the normal quantile of a two-sided interval."""
    return _NORMAL.inv_cdf((1 + confidence) / 2)


def chance_below(first: Spread, second: Spread, edge: float = 0) -> float:
    """Return the chance that the interval of `first` − `second` lies wholly below the edge."""
    room = edge - (first.value - second.value) - math.hypot(first.above, second.below)
    return _NORMAL.cdf(room / math.hypot(first.error, second.error))


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float | None:
    """Return the point nearest `outside` at which a condition holds, or None if it never does.

    The condition must change only once between the two points.
    """
    if not holds(inside):
        return None
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
