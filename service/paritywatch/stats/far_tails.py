"""Means in a subset of the rows that was picked from very many, and so is tested far out.

At a chance of one in a million, the normal curve is a poor guide to a count, and the subset that
looks most extreme is often one that happens to understate its own variance. A proportion therefore
has Clopper and Pearson's interval at an effective sample size, and every variance is at least what
the subjects of all rows suggest.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from paritywatch.arrays import Codes, Floats, divide, sums_by
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife, effective_size
from paritywatch.stats.partition import Partition
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.stats.skewed_means import SkewedMean
from paritywatch.stats.statistic import Statistic


def clopper_pearson(share: Floats, size: Floats, confidence: float) -> Interval:
    """Return the exact interval of a binomial proportion. The size need not be whole."""
    tail = (1 - confidence) / 2

    def lower(p: Floats) -> Floats:
        return np.where(p > 0, betaincinv(p * size, (1 - p) * size + 1, tail), 0 * p)

    return Interval(share, lower(share), np.maximum(1 - lower(1 - share), share))


@dataclass(frozen=True, eq=False)
class SubsetMeans:
    """All rows' values, subjects and weights, from which the means of their subsets are judged."""

    values: Floats
    subjects: Codes
    """Subjects are numbered from 0, and each has a row."""
    weights: Floats

    def mean(self, partition: Partition, lowest: float = -np.inf) -> Statistic:
        """Estimate the mean in each level of a partition of the rows. It is at least `lowest`."""
        skewed = SkewedMean.of(partition, self.values)
        own = skewed.jackknife

        def at(confidence: float) -> Interval:
            variance = np.fmax(own.variance, self._least_variance(partition, (1 - confidence) / 2))
            # Subjects of uneven weight give fewer degrees of freedom than their number.
            jackknife = own._replace(variance=variance, subjects=np.fmax(own.min_n_eff, 2))
            return replace(skewed, jackknife=jackknife).statistic(lowest).at(confidence)

        return Statistic(cache(at), own.influence, partition.clusters)

    def proportion(self, partition: Partition) -> Statistic:
        """Estimate the share of 1s in each level, if every value is 0 or 1."""
        clusters, as_rows = partition.clusters, self._size_as_rows(partition)
        hits, trials = map(partition.by_cluster, (self.values, np.ones(len(self.values))))
        value = np.minimum(divide(clusters.total(hits), clusters.total(trials)), 1)
        jackknife = Jackknife.of(value, hits, trials, clusters, np.float64)
        size = effective_size(value, jackknife.variance, jackknife.min_n_eff, as_rows)
        least = np.minimum(jackknife.min_n_eff, as_rows)

        def at(confidence: float) -> Interval:
            tail = (1 - confidence) / 2
            # The size is itself estimated, which Student's t allows for. The least size is not.
            doubt = (ndtri(tail) / stdtrit(jackknife.min_n_eff - 1, tail)) ** 2
            most = divide(
                self._overall * (1 - self._overall), self._least_variance(partition, tail)
            )
            return clopper_pearson(value, np.fmin(np.fmax(size * doubt, least), most), confidence)

        return Statistic(cache(at), jackknife.influence, partition.clusters)

    def _least_variance(self, partition: Partition, tail: float) -> Floats:
        """Return the variance of each level's mean if its subjects were drawn from all rows.

        A level of light subjects may lack, by chance, the few heavy ones that move the mean most.
        Its sum then has the variance of all subjects, but no more than that of the heavy ones which
        could be missing with a chance of `tail`.
        """
        clusters, (totals, squares) = partition.clusters, self._by_subject
        count, typical = clusters.sizes.astype(np.float64), squares.mean()
        heavy = np.sum(squares**2) / (squares.sum() or 1)
        seen = clusters.total(squares[clusters.subject])
        of_sum = np.minimum(count * typical, seen + heavy * ndtri(tail) ** 2 / 4)
        as_light = divide(of_sum, clusters.total(totals[clusters.subject]) ** 2)
        return np.fmax(as_light, divide(typical / totals.mean() ** 2, count))

    def _size_as_rows(self, partition: Partition) -> Floats:
        """Return each level's effective size if its rows were independent."""
        outcomes, shape = self.values.astype(np.int8), (2, len(partition.names))
        table = ContingencyTable.of(outcomes, partition.codes, shape, partition.weights)
        # An outcome that a level lacks may be the one whose rows are heavy.
        table = replace(table, unseen_weight=table.unseen_weight * self._weight_ratio)
        return np.asarray(table.proportions([((1,), (0,))])[0].n_eff)

    @cached_property
    def _overall(self) -> Floats:
        return np.asarray(np.average(self.values, weights=self.weights))

    @cached_property
    def _by_subject(self) -> tuple[Floats, Floats]:
        """Each subject's weight, and the square of their weighted deviation from the mean."""
        deviations = sums_by(self.subjects, self.weights * (self.values - self._overall))
        return sums_by(self.subjects, self.weights), deviations**2

    @cached_property
    def _weight_ratio(self) -> float:
        """How many times as heavy the rows with one outcome are as those with the other."""
        outcomes = self.values.astype(np.int8)
        squares, sums = (np.bincount(outcomes, self.weights**power) for power in (2, 1))
        typical = squares[sums > 0] / sums[sums > 0]
        return float(typical.max() / typical.min())
