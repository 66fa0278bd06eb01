"""Means of skewed values, such as costs and absolute errors, with a score interval.

Student's interval fails on such values: a sample that misses the long tail has both a low mean and
a low variance. Wilson's interval for a proportion avoids that by taking the variance at the
hypothesized mean. The same is done here, where the variance grows with the mean at the slope
κ₃ / κ₂, as it does in any exponential family.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import stdtrit

from paritywatch.arrays import Floats, divide
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife
from paritywatch.stats.partition import Partition
from paritywatch.stats.statistic import Statistic

_MOST_BORROWED = 1.5
"""The most skewness that a level's mean takes from the other levels. Without a limit, one extreme
value among many subjects would leave every small level with no usable interval."""


@dataclass(frozen=True)
class SkewedMean:
    """The mean in each level of a partition, with the shape of its sampling distribution."""

    value: Floats
    jackknife: Jackknife
    clusters: Clusters
    skewness: Floats
    """The skewness of each level's mean, on the axes (source, level). The sources are the level's
    own subjects, and as many subjects drawn from all levels."""
    errors: Floats
    """The standard error of each level's mean, on the same axes."""

    @classmethod
    def of(cls, partition: Partition, values: Floats) -> Self:
        """Estimate the mean by a jackknife over subjects. A row with NaN is left out."""
        known, clusters = ~np.isnan(values), partition.clusters
        sums, counts = partition.by_cluster(np.where(known, values, 0)), partition.by_cluster(known)
        value = divide(clusters.total(sums), clusters.total(counts))
        jackknife = Jackknife.of(value, sums, counts, clusters, np.float64)
        influence, variance, subjects, _ = jackknife
        squared = influence * influence
        second, third = clusters.total(squared), clusters.total(squared * influence)
        # An influence times its level's size is one subject's deviation, whatever that size is.
        everyone = subjects.sum() or 1
        spread = np.sqrt(np.sum(second * subjects**2) / everyone)
        shape = np.sum(third * subjects**3) / everyone / (spread**3 or 1)
        root = np.sqrt(subjects)
        return cls(
            value,
            jackknife,
            clusters,
            skewness=np.nan_to_num([divide(third, second**1.5), divide(np.asarray(shape), root)]),
            errors=np.array([np.sqrt(variance), divide(np.asarray(spread), root)]),
        )

    def statistic(self, lowest: float = -np.inf) -> Statistic:
        """Give the mean its interval, which is never narrower than Student's on either side.

        `lowest` is the least that the mean can be.
        """
        value, (influence, variance, subjects, _) = self.value, self.jackknife
        slopes = np.clip(self.skewness, -_MOST_BORROWED, _MOST_BORROWED) * self.errors

        def at(confidence: float) -> Interval:
            t = stdtrit(subjects - 1, (1 + confidence) / 2)

            def margin(side: int) -> Floats:
                # This is the root of margin² = t² (variance + slope · margin).
                pull = t**2 * np.maximum((side * slopes).max(axis=0), 0) / 2
                return np.where(subjects > 1, pull + np.sqrt(pull**2 + t**2 * variance), np.inf)

            return Interval(value, np.maximum(value - margin(-1), lowest), value + margin(1))

        return Statistic(cache(at), influence, self.clusters)
