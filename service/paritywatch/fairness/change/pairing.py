"""Two models' rates on the same subjects, and how sure the change from one to the other is.

Each model's intervals are the audit's own. Pairing adds how closely the two move together from one
sample of subjects to the next, which a jackknife shows and MOVER takes as a correlation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, cross_tabulate, divide
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import CELLS, Counts, cells_of
from paritywatch.fairness.metrics.rate_intervals import estimate_rates
from paritywatch.fairness.metrics.rates import RATES, Rate, RateName
from paritywatch.stats import intervals
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.contrasts import Contrast, contrast
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import ZERO_VARIANCE
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.stats.statistic import Statistic

_SHRINKAGE = 2
"""A correlation that rests on k subjects is multiplied by k / (k + this). For independent rows and
a rate of one half, that is Newcombe's continuity correction for paired proportions."""
_ANY_LEVEL = 0.5
"""Any confidence serves for reading a value, or the relative widths of intervals."""
_KINDS = 2 * CELLS
"""A row's kind is its cell under the first model, and its decision under the second."""


@dataclass(frozen=True)
class Pairing:
    """Both models' counts for each group, and for each unit that the jackknife leaves out.

    A unit is a cluster. Without subjects it is a row, and one unit stands for all rows of its kind.
    """

    tables: tuple[ContingencyTable, ContingencyTable]
    units: tuple[Floats, Floats]
    """For each model, the weights on the axes (cell, unit)."""
    group: Codes
    copies: Floats
    """How many identical rows each unit stands for."""

    @classmethod
    def of(cls, before: AuditInputs, after: AuditInputs, groups: Codes, size: int) -> Self:
        """Count both models' decisions on the same rows."""
        weights = before.weights
        clusters = None if before.subjects is None else Clusters.of(before.subjects, groups, size)
        cells = [cells_of(before.labels, model.decisions) for model in (before, after)]
        first, second = (
            ContingencyTable.of(cell, groups, (CELLS, size), weights, clusters) for cell in cells
        )
        if clusters and first.cluster_weights is not None and second.cluster_weights is not None:
            units = first.cluster_weights, second.cluster_weights
            return cls((first, second), units, clusters.group, np.ones(len(clusters.group)))

        keys = (groups.astype(np.intp) + 1) * _KINDS + 2 * cells[0] + cells[1] % 2
        copies = np.bincount(keys)
        present = np.flatnonzero(copies[_KINDS:]) + _KINDS
        squares = copies if weights is None else np.bincount(keys, weights**2)
        weight = np.sqrt(squares[present] / copies[present])
        group, kind = np.divmod(present - _KINDS, _KINDS)
        each = np.arange(len(kind))
        units = (
            cross_tabulate(kind // 2, each, (CELLS, len(each)), weight),
            cross_tabulate(kind // 4 * 2 + kind % 2, each, (CELLS, len(each)), weight),
        )
        return cls((first, second), units, group, copies[present].astype(np.float64))

    def rates(self, names: Sequence[RateName]) -> dict[RateName, "PairedRate"]:
        """Estimate the named rates under both models."""
        formulas = [RATES[name].formula for name in names]
        measured = zip(*(estimate_rates(formulas, table) for table in self.tables), strict=True)
        return {
            name: PairedRate(self, statistics, self._influences(RATES[name]))
            for name, statistics in zip(names, measured, strict=True)
        }

    def _influences(self, rate: Rate) -> list[Floats]:
        influences = []
        for table, remainder in zip(self.tables, self._remainders, strict=True):
            influence = np.nan_to_num(rate(Counts(*table.weights))[self.group] - rate(remainder))
            squared = influence**2
            variance = self.total(squared)
            subjects = divide(variance**2, self.total(squared**2))
            scale = np.sqrt(divide(subjects / (subjects + _SHRINKAGE), variance))
            influences.append(influence * np.where(variance > ZERO_VARIANCE, scale, 0)[self.group])
        return influences

    @cached_property
    def _remainders(self) -> list[Counts]:
        """For each model, the counts of a unit's group without that unit."""
        return [
            Counts(*(table.weights[:, self.group] - units))
            for table, units in zip(self.tables, self.units, strict=True)
        ]

    def total(self, values: Floats) -> Floats:
        """Sum the units' values in each group."""
        sums = np.bincount(self.group, self.copies * values, len(self.tables[0].unseen_weight))
        return sums.astype(np.float64)

    def shared(self, own: Floats, other: Floats, reference: int) -> Floats | float:
        """Sum, over each group's subjects, `own` there times `other` in the reference."""
        clusters = self.tables[0].clusters
        if clusters is None or not clusters.shared:
            return 0
        return self.total(own * clusters.in_group(other, reference))


@dataclass(frozen=True)
class PairedRate:
    """One rate in each group, under the first model and the second."""

    pairing: Pairing
    statistics: Sequence[Statistic]
    influences: list[Floats]
    """Each unit's influence, scaled so that their products sum to a correlation in each group."""

    @cached_property
    def values(self) -> list[Floats]:
        """Each group's rate under either model."""
        return [rate.at(_ANY_LEVEL).value for rate in self.statistics]

    @cached_property
    def correlation(self) -> Floats:
        """The correlation of the two models' rates in each group."""
        return self.pairing.total(self.influences[0] * self.influences[1])

    def difference(self, confidence: float) -> Interval:
        """Estimate the second model's rate minus the first's."""
        before, after = (rate.at(confidence) for rate in self.statistics)
        return intervals.difference(after, before, self.correlation)

    def gains(self, reference: int, levels: Sequence[float], *, by_ratio: bool) -> list[Interval]:
        """Estimate how much nearer to the reference the second model puts each group."""
        models = [contrast(each, reference) for each in self.statistics]
        correlation = self._disparity_correlation(reference, by_ratio=by_ratio)

        def disparity(model: Contrast, level: float) -> Interval:
            return _disparity(model, reference, level) if by_ratio else model.difference(level)

        first, second = models
        gains = [_gain(disparity(first, at), disparity(second, at), correlation) for at in levels]
        # A ratio's disparity is at most 1 in size, and so is the step between two.
        return [Interval(*np.clip(gain, -1, 1)) for gain in gains] if by_ratio else gains

    def _disparity_correlation(self, reference: int, *, by_ratio: bool) -> Floats:
        """This uses the delta method, with the intervals' widths in place of standard errors."""
        own, others = [], []
        for value, low, high in (rate.at(_ANY_LEVEL) for rate in self.statistics):
            width = np.where(np.isfinite(high), high - low, np.nan)
            own.append(width * (value[reference] if by_ratio else 1))
            others.append(width[reference] * (value if by_ratio else 1))

        def covariance(i: int, j: int) -> Floats:
            alike = np.ones_like(self.correlation) if i == j else self.correlation
            first, second = self.influences[i], self.influences[j]
            return np.asarray(
                own[i] * own[j] * alike
                + others[i] * others[j] * alike[reference]
                - own[i] * others[j] * self.pairing.shared(first, second, reference)
                - own[j] * others[i] * self.pairing.shared(second, first, reference)
            )

        spread = np.sqrt(np.maximum(covariance(0, 0) * covariance(1, 1), 0))
        return np.nan_to_num(divide(covariance(0, 1), spread))


def _gain(a: Interval, b: Interval, correlation: Floats) -> Interval:
    """|a| − |b|, which is positive only if a − b and a + b have one sign.

    So a gain is sure only if the move is real and does not end as far beyond parity as it began.
    """
    moved = intervals.difference(a, b, correlation)
    summed = intervals.difference(a, Interval(-b.value, -b.high, -b.low), -correlation)
    low = np.maximum(np.minimum(moved.low, summed.low), -np.maximum(moved.high, summed.high))
    high = np.minimum(np.maximum(moved.high, -summed.low), np.maximum(-moved.low, summed.high))
    # No more can be gained than the first model's own distance, nor lost than the second's.
    (least_a, most_a), (least_b, most_b) = _distance_range(a), _distance_range(b)
    low = np.maximum(np.minimum(low, least_a), -most_b)
    high = np.minimum(np.maximum(high, -least_b), most_a)
    return Interval(np.abs(a.value) - np.abs(b.value), low, high)


def _distance_range(disparity: Interval) -> tuple[Floats, Floats]:
    """Return the least and the most distance from parity that an interval allows."""
    _, low, high = disparity
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _disparity(model: Contrast, reference: int, confidence: float) -> Interval:
    """The ratio on a scale from −1 to 1: the difference of two rates, as a share of the higher."""
    rate = model.own(confidence).value
    _, *ends = model.ratio(confidence)
    low, high = (np.minimum(end, 1) - 1 / np.maximum(end, 1) for end in ends)
    return Interval(divide(rate - rate[reference], np.maximum(rate, rate[reference])), low, high)
