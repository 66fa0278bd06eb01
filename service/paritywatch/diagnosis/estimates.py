"""Shares, means and AUCs in each part of a partition, with intervals that respect subjects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, divide, sums_by
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.estimators import mean, proportion
from paritywatch.stats.intervals import Interval
from paritywatch.stats.partition import Partition
from paritywatch.stats.proportions import clustered_proportion
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.statistic import Statistic


@dataclass(frozen=True)
class Measured:
    """A statistic in each level of a partition, with the counts that a report shows beside it."""

    partition: Partition
    statistic: Statistic
    counts: Floats | None
    """If it is a proportion, its numerators."""
    totals: Floats
    subjects: Floats

    @classmethod
    def among(
        cls, rows: Mask, partition: Partition, statistic: Statistic, counts: Floats | None = None
    ) -> Self:
        """Describe a statistic that rests on the marked rows."""
        totals, subjects = partition.rows_among(rows), partition.subjects_among(rows)
        return cls(partition, statistic, counts, totals, subjects)


def shares(partition: Partition, outcomes: Codes | Mask) -> Measured:
    """Measure the share of 1s among the rows that hold 0 or 1. A row with -1 is left out."""
    hits = partition.rows_among(outcomes == 1)
    return Measured.among(outcomes >= 0, partition, proportion(partition, outcomes), hits)


def shares_of_units(partition: Partition, hits: Floats, units: Floats) -> Measured:
    """Measure Σ hits / Σ units, where each row has many units, as a sequence has steps."""
    clusters = partition.clusters
    hits, units = partition.by_cluster(hits), partition.by_cluster(units)
    counts, totals = clusters.total(hits), clusters.total(units)
    share = clustered_proportion(hits, units, clusters, totals)
    return Measured(partition, share, counts, totals, clusters.total(np.sign(units)))


def adjusted_shares(partition: Partition, outcomes: Codes, strata: Codes) -> Measured:
    """Measure each level's share as a multiple of what its mix of strata predicts.

    This is indirect standardization. The prediction is taken as fixed, which errs toward a wide
    interval.
    """
    known = (outcomes >= 0) & (partition.codes >= 0)
    among = np.unique(strata[known], return_inverse=True)[1]
    expected = (np.bincount(among, outcomes[known]) / np.bincount(among))[among]
    measured = shares(partition, outcomes)
    scale = divide(measured.totals, sums_by(partition.codes[known], expected, len(partition.names)))
    scaled = measured.statistic.transformed(lambda ends: Interval(*(end * scale for end in ends)))
    return replace(measured, statistic=scaled, counts=None)


def means(partition: Partition, values: Floats, sizes: Floats | None = None) -> Measured:
    """Measure the mean of values that are never negative. A row with NaN is left out."""
    statistic = mean(partition, values, sizes=sizes, bounds=(0, np.inf), pooled=True)
    return Measured.among(~np.isnan(values), partition, statistic)


def aucs(
    partition: Partition,
    values: Floats | Codes,
    outcomes: Codes,
    weights: Callable[[], Floats | None] = lambda: None,
) -> Measured:
    """How often a row with outcome 1 has a higher value than one with 0; a tie counts half.

    A row with outcome -1 is left out. Weights are made when needed, since thousands of AUCs may be
    waiting to be judged.
    """

    def at(level: float) -> Interval:
        subjects = partition.subjects if partition.repeats else None
        ranking = Ranking.of(values.astype(np.float64), outcomes, weights(), subjects)
        return auc_interval(ranking.divided(partition.codes, len(partition.names)), level)

    return Measured.among(outcomes >= 0, partition, Statistic(cache(at)))


def with_doubled_variance(measured: Measured) -> Measured:
    """Of a share or an AUC to which a row adds both as itself and through another row: as its
    neighbor, or by training the model that scores it."""

    def widen(ends: Interval) -> Interval:
        low, high = (np.clip(ends.value + 2**0.5 * (end - ends.value), 0, 1) for end in ends[1:])
        return Interval(ends.value, low, high)

    return replace(measured, statistic=measured.statistic.transformed(widen))
