"""Sums of per-row values in every subgroup of a set of columns at once."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, Rows
from paritywatch.fairness.subgroups.columns import SearchColumn
from paritywatch.fairness.subgroups.values import RowValues
from paritywatch.stats.clusters import Clusters

_ROUNDING = 1e-6

ColumnSet = tuple[int, ...]
"""The positions of some columns, in ascending order."""


class _Pieces(NamedTuple):
    """A piece is the rows of one subject in one level of a column."""

    number: int
    of_row: Codes


class Sums(NamedTuple):
    """Sums in subgroups, on the axes (conditions on the earlier columns, condition on the last)."""

    arrays: list[Floats]
    variances: Floats
    """About the variance of a subgroup's weighted sum, if each value has a variance of 1."""
    large: Mask
    """Whether the subgroup and the rest are large enough to compare."""
    conditions: Rows
    """The conditions on the earlier columns, with an entry for each of them on a second axis."""
    shares: Floats
    """The product of those conditions' shares."""


class SubgroupSums:
    """The rows of one measure, ready to be summed in subgroups of at least `fewest` subjects."""

    def __init__(self, columns: Sequence[SearchColumn], measure: RowValues, fewest: int) -> None:
        self._columns, self._measure, self._fewest = columns, measure, fewest
        self._codes = [column.codes[measure.rows] for column in columns]
        self._latest_shares: tuple[_Pieces, Floats, Floats] | None = None

    def of(self, columns: ColumnSet, arrays: list[Floats]) -> Sums:
        """Sum arrays in each subgroup of a set of columns.

        The rows are summed once, in each combination of levels. Levels then become conditions one
        column at a time, and a subgroup that is already too small is not divided further.
        """
        *first, last = chosen = [self._columns[at] for at in columns]
        cells = self._codes[columns[0]].astype(np.intp)
        for at in columns[1:]:
            cells *= self._columns[at].size
            cells += self._codes[at]
        of_subject, of_variance = self._row_shares(self._pieces(columns))
        arrays = [of_subject, *arrays, of_variance]
        # For independent rows of equal weight, several of the arrays are one and the same.
        distinct = {id(array): array for array in arrays}
        size = math.prod(column.size for column in chosen)
        sums = np.array([[np.bincount(cells, array, size)] for array in distinct.values()])
        subjects, fewest = sums[0].sum(), self._fewest - _ROUNDING
        conditions, shares = np.zeros((1, 0), np.intp), np.ones(1)
        for column in first:
            size //= column.size
            sums = column.indicators @ sums.reshape(len(distinct), len(shares), column.size, size)
            earlier, condition = np.nonzero(sums[0].sum(axis=-1) > fewest)
            sums, shares = sums[:, earlier, condition], shares[earlier] * column.shares[condition]
            conditions = np.c_[conditions[earlier], condition]
        sums = np.ascontiguousarray(sums) @ last.indicators.T
        most = subjects - fewest
        if self._measure.worse == "either" and self._measure.expected is None:
            # A subgroup and its rest would be the same finding, so the smaller is named.
            most = min(most, subjects / 2 + _ROUNDING)
        large = (sums[0] > fewest) & (sums[0] < most)
        by_array = dict(zip(distinct, sums, strict=True))
        *summed, variances = (by_array[id(array)] for array in arrays[1:])
        return Sums(summed, variances, large, conditions, shares)

    def _pieces(self, columns: ColumnSet) -> _Pieces:
        """Approximate a set's pieces by those of its column that divides subjects the most."""
        return max((self._pieces_by_column[at] for at in columns), key=lambda each: each.number)

    @cached_property
    def _pieces_by_column(self) -> list[_Pieces]:
        subjects = self._measure.subjects
        whole = _Pieces(int(subjects.max()) + 1, subjects)
        if whole.number == len(subjects):
            return [whole] * len(self._columns)
        each = map(Clusters.of, repeat(subjects), self._codes, (c.size for c in self._columns))
        return [_Pieces(len(c.group), c.of_row) if c.shared else whole for c in each]

    def _row_shares(self, pieces: _Pieces) -> tuple[Floats, Floats]:
        """Return each row's share of its piece, and of the variance of the piece's weighted sum.

        Each value is taken to have a variance of 1. To save memory, only the latest are kept.
        """
        if self._latest_shares is None or self._latest_shares[0] is not pieces:
            self._latest_shares = None
            self._latest_shares = pieces, *self._divide(pieces)
        return self._latest_shares[1:]

    def _divide(self, pieces: _Pieces) -> tuple[Floats, Floats]:
        weights, of_row = self._measure.weights, pieces.of_row.astype(np.intp)
        if self._measure.subjects.max() + 1 == len(weights):
            return (
                (weights, weights) if (weights == 1).all() else (np.ones(len(weights)), weights**2)
            )
        shared = (self._correlation * np.bincount(of_row, weights)).take(of_row)
        shared += (1 - self._correlation) * weights
        shared *= weights
        return (1 / np.maximum(np.bincount(of_row), 1)).take(of_row), np.asarray(shared)

    @cached_property
    def _correlation(self) -> float:
        return _intraclass_correlation(self._measure)


def _intraclass_correlation(measure: RowValues) -> float:
    """Estimate the correlation between two rows of one subject, by the method of moments."""

    def products(each: Floats) -> float:
        return float(np.sum(np.bincount(measure.subjects, each) ** 2) - np.sum(each**2))

    weights, residuals = measure.weights, measure.values - measure.baseline
    possible = products(weights) * np.average(residuals**2, weights=weights)
    return float(np.clip(products(weights * residuals) / possible, 0, 1)) if possible > 0 else 0
