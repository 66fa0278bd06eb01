"""This module holds array types, and the few operations on them that every package needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.signedinteger[Any]]
"""Each row's code is its position in a list of names, or -1 where it has none."""
Amounts = Floats | Codes
"""These are numbers to sum. Where there is one for each row, integers stay in a narrow type."""
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""These are row indices."""

DECIMALS = 12
"""Rounding to this many hides floating-point error, such as the order in which rows were summed."""


def code_type(size: int) -> np.dtype[np.signedinteger[Any]]:
    """Return the narrowest integer type that holds -1 to `size`."""
    return np.min_scalar_type(-int(size) - 1)


def divide(top: Floats, bottom: Floats) -> Floats:
    """Divide, with NaN wherever the denominator is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def sums_by(codes: Codes, values: Amounts | Mask, size: int = 0) -> Floats:
    """Sum the values of each code, for at least `size` codes. Code -1 is counted nowhere."""
    return np.bincount(codes.astype(np.intp) + 1, values, size + 1)[1:].astype(np.float64)


class Runs:
    """Consecutive runs of values, which have these lengths."""

    def __init__(self, lengths: Codes) -> None:
        self._filled = lengths > 0
        self._starts = (lengths.cumsum().reshape(lengths.shape) - lengths)[self._filled]

    def sums(self, values: Amounts | Mask) -> Floats:
        """Sum the values of each run. The sums have the shape of the lengths."""
        sums = np.zeros(self._filled.shape)
        sums[self._filled] = np.add.reduceat(values, self._starts, dtype=np.float64)
        return sums


def run_sums(values: Amounts | Mask, lengths: Codes) -> Floats:
    """Sum consecutive runs of the values, which have these lengths. The sums have their shape."""
    return Runs(lengths).sums(values)


def cross_tabulate(
    cells: Codes, codes: Codes, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """Count rows, or sum their weights, on the axes (cell, code). Code -1 is counted nowhere."""
    width = shape[1] + 1
    keys = cells.astype(code_type(shape[0] * width))
    keys *= width
    keys += codes
    keys += 1
    sums = np.bincount(keys, weights, minlength=shape[0] * width)
    return sums.astype(np.float64, copy=False).reshape(-1, width)[:, 1:]


def renumber(codes: Codes) -> Codes:
    """Number the codes that occur from 0, in their order. None may be -1."""
    return (np.cumsum(np.bincount(codes) > 0) - 1).astype(codes.dtype)[codes]
