"""This module recognizes numbers such as -1 and 999, which are often codes for 'unknown'."""

import re

import numpy as np

from paritywatch.arrays import Floats

_CODE = re.compile(r"-[1789]|-?(9+[6-9]|77+|88+)(\.9+)?")
_LONG_SCALE = 10
"""Beside this many values from 0 up, a lone -1 is no step of the same scale."""


def is_code(number: float) -> bool:
    """Tell whether a number is one that surveys and databases commonly use for 'unknown'."""
    return _CODE.fullmatch(f"{number:.10g}") is not None


def codes_apart(numbers: Floats) -> list[float]:
    """Return the common codes that are the lowest or highest values, and far from all others."""
    ends = (np.nanmin(numbers, initial=np.inf), np.nanmax(numbers, initial=-np.inf))
    if not any(map(is_code, ends)):
        return []
    values = np.unique(numbers[~np.isnan(numbers)])
    first, last = 0, len(values)
    while first < last and values[first] < 0 and is_code(values[first]):
        first += 1
    while first < last and values[last - 1] > 0 and is_code(values[last - 1]):
        last -= 1
    others = values[first:last]
    if len(others) < 2:
        return []
    low = [code for code in values[:first].tolist() if _is_far_below(code, others)]
    high = [code for code in values[last:].tolist() if code - others[-1] > np.ptp(others)]
    return low + high


def _is_far_below(code: float, others: Floats) -> bool:
    gap = others[0] - code
    if others[0] < 0:
        return bool(gap > np.ptp(others))
    # Among values that are never negative, any negative one stands out, except as in -1, 0, 1.
    return bool(len(others) >= _LONG_SCALE or gap > np.diff(others).min())
