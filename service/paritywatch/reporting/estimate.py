"""A number with its uncertainty, as every kind of report gives it."""

import math
from typing import Self

from paritywatch.schema import Output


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
        """From plain numbers, of which NaN and infinity become null."""
        return cls(value=finite(value), low=finite(low), high=finite(high))


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
