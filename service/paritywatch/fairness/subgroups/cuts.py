"""Where a numeric column is cut into ranges: near its quantiles, at round numbers."""

import math
from itertools import pairwise

import numpy as np

from paritywatch.arrays import Floats

_FINE = (0.01, 0.03, *np.linspace(0.075, 0.925, 18), 0.97, 0.99)
_COARSE = tuple(np.linspace(0.05, 0.95, 10))
"""Each cut lies between two neighboring quantiles of these."""
_FEW_VALUES = 12
_COMMON = 0.1
"""A value that holds this share of the rows, such as 0, is a range of its own."""
_DIGITS = 15


def choose_cuts(numbers: Floats) -> tuple[list[float], list[float]]:
    """Return the cuts for ranges that are open at one end, and the fewer for those with two ends.

    The second are among the first. A cut is the lowest value of the range that it starts, and no
    two cuts divide the numbers alike.
    """
    distinct, counts = np.unique(numbers, return_counts=True)
    alone = counts >= (0 if len(distinct) <= _FEW_VALUES else _COMMON * len(numbers))
    around = [
        _roundest(distinct[at], distinct[at + 1]) for at in np.flatnonzero(alone[1:] | alone[:-1])
    ]

    def near(shares: tuple[float, ...]) -> list[float]:
        quantiles = distinct[counts.cumsum().searchsorted(np.multiply(shares, len(numbers)))]
        return [_roundest(low, high) for low, high in pairwise(quantiles) if low < high]

    def unique(cuts: list[float]) -> list[float]:
        return sorted({int(distinct.searchsorted(cut)): cut for cut in cuts}.values())

    coarse = unique([*near(_COARSE), *around])
    return unique([*near(_FINE), *coarse]), coarse


def _roundest(low: float, high: float) -> float:
    """Return the roundest number that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0
    largest = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(largest, largest - _DIGITS, -1):
        for digit in (5, 1):
            if step := float(f"{digit}e{exponent}"):
                middle = round((low / 2 + high / 2) / step)
                for multiple in (middle, middle + 1):
                    if low < (cut := float(f"{multiple * digit}e{exponent}")) <= high:
                        return cut
    return float(high)
