"""The power of a comparison of two estimates that is judged by Wilson's intervals and MOVER."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from paritywatch.arrays import Floats, divide
from paritywatch.stats.intervals import Interval

POWER = 0.8
"""The chance of success that sample sizes and detectable effects are planned for."""


def effective_size(share: Interval, confidence: float) -> Floats:
    """Return the number of independent rows whose Wilson interval is as wide as this one.

    That carries over whatever subjects and weights have cost.
    """
    end = np.where(share.value < 0.5, share.high, share.low)
    return divide(ndtri((1 + confidence) / 2) ** 2 * end * (1 - end), (end - share.value) ** 2)


class Spread(NamedTuple):
    """A true value, with the margins of its interval and its standard error in a planned sample."""

    value: Floats
    below: Floats
    above: Floats
    error: Floats

    @classmethod
    def of(
        cls, share: Floats, size: Floats, confidence: float, scale: Callable[[Floats], Floats]
    ) -> Self:
        """Describe the estimate of an increasing function `scale` of a proportion."""

        def ends(z: float) -> tuple[Floats, Floats]:
            pull = z * z / size
            middle, margin = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
            return scale((middle - margin) / (1 + pull)), scale((middle + margin) / (1 + pull))

        value, (low, high), near = scale(share), ends(ndtri((1 + confidence) / 2)), ends(1)
        return cls(value, value - low, high - value, (near[1] - near[0]) / 2)

    def times(self, factor: Floats | float) -> Self:
        """Multiply the estimate by a positive number."""
        return type(self)(*(factor * each for each in self))


def chance_below(first: Spread, second: Spread, edge: Floats | float = 0) -> Floats:
    """Return the chance that the interval of `first` − `second` lies wholly below the edge."""
    room = edge - (first.value - second.value) - np.sqrt(first.above**2 + second.below**2)
    return np.asarray(ndtr(room / np.sqrt(first.error**2 + second.error**2)))
