"""Values in ascending order, from which quantiles and bins follow without another search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, code_type


@dataclass(frozen=True)
class SortedValues:
    """Some rows' values in ascending order. None is NaN."""

    values: Floats
    rows: Codes
    """Each value's index before sorting."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Sort the values."""
        order = values.argsort()
        return cls(values.take(order), order.astype(code_type(len(values))))

    def reached(self, edges: Floats) -> Codes:
        """For each original row, count how many of the ascending edges its value reaches."""
        sizes = np.diff(self.values.searchsorted(edges), prepend=0, append=len(self.values))
        found = np.empty(len(self.values), code_type(len(edges) + 1))
        found[self.rows] = np.arange(len(sizes), dtype=found.dtype).repeat(sizes)
        return found

    def quantile_bins(self, count: int) -> Codes:
        """Put the original rows into at most `count` bins of about equal size. Ties share a bin."""
        places = (len(self.values) - 1) * (np.arange(1, count) / count)
        highest = np.unique(self.values[places.astype(np.intp)])
        return self.reached(np.nextafter(highest, np.inf)).astype(code_type(count), copy=False)
