"""A number with its uncertainty, as every kind of report gives it."""

import math
from typing import Self

from paritywatch.schema import Output
from paritywatch.stats.intervals import Interval


class Estimate(Output):
    """A value with its confidence interval. An end that is null beside a number is unbounded."""

    value: float | None
    """What these rows show. Null where it is undefined or infinite."""
    low: float | None
    """The interval's lower end."""
    high: float | None
    """The interval's upper end."""

    @classmethod
    def of(cls, value: float, low: float, high: float) -> Self:
        """Make an estimate from plain numbers, of which NaN and infinity become null."""
        return cls(value=finite(value), low=finite(low), high=finite(high))


UNDEFINED = Estimate(value=None, low=None, high=None)


def estimates(interval: Interval) -> list[Estimate]:
    """Make an estimate for each group."""
    return list(map(Estimate.of, *(end.tolist() for end in interval)))


def ends(estimate: Estimate) -> tuple[float, float]:
    """Return the interval's ends as numbers. An end that is null becomes infinite."""
    return (
        -math.inf if estimate.low is None else estimate.low,
        math.inf if estimate.high is None else estimate.high,
    )


def value_of(estimate: Estimate) -> float | None:
    """Return the value, or infinity for a ratio to a rate of 0, which JSON gives as null."""
    if estimate.value is None and estimate.high is None and (estimate.low or 0) > 0:
        return math.inf
    return estimate.value


def finite(number: float) -> float | None:
    """Return the number, or None for NaN and infinity."""
    return number if math.isfinite(number) else None
