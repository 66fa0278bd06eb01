"""This module pairs the shared estimators with the counts that a diagnosis reports beside them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, divide, sums_by
from paritywatch.stats.auc import auc
from paritywatch.stats.estimators import mean, proportion
from paritywatch.stats.intervals import Interval
from paritywatch.stats.partition import Partition
from paritywatch.stats.proportions import clustered_proportion
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.sorted_values import SortedValues
from paritywatch.stats.statistic import AtConfidence, Statistic


@dataclass(frozen=True)
class LevelEstimates:
    """A statistic in each level of a partition, with the counts that a report shows beside it."""

    partition: Partition
    statistic: Statistic
    counts: Floats | None
    """These are the numerators, if the statistic is a proportion."""
    totals: Floats
    subjects: Floats

    @classmethod
    def among(
        cls, rows: Mask, partition: Partition, statistic: Statistic, counts: Floats | None = None
    ) -> Self:
        """Describe a statistic that rests on the marked rows."""
        totals = partition.rows_among(rows)
        subjects = partition.subjects_among(rows) if partition.repeats else totals
        return cls(partition, statistic, counts, totals, subjects)


def proportions(partition: Partition, outcomes: Codes | Mask) -> LevelEstimates:
    """Measure the share of 1s among the rows that hold 0 or 1. A row with -1 is left out."""
    hits = partition.rows_among(outcomes == 1)
    return LevelEstimates.among(outcomes >= 0, partition, proportion(partition, outcomes), hits)


def ratio_of_sums(partition: Partition, hits: Floats, units: Floats) -> LevelEstimates:
    """Measure Σ hits / Σ units, where each row has many units, as a sequence has steps."""
    clusters = partition.clusters
    hits, units = partition.by_cluster(hits), partition.by_cluster(units)
    counts, totals = clusters.total(hits), clusters.total(units)
    share = clustered_proportion(hits, units, clusters, totals)
    return LevelEstimates(partition, share, counts, totals, clusters.total(np.sign(units)))


def standardized_ratios(partition: Partition, outcomes: Codes, strata: Codes) -> LevelEstimates:
    """Measure each level's share as a multiple of what its mix of strata predicts.

    This is indirect standardization. The prediction is taken as fixed, which errs toward a wide
    interval.
    """
    known = (outcomes >= 0) & (partition.codes >= 0)
    among = strata[known] - strata.min()
    expected = (np.bincount(among, outcomes[known]) / np.bincount(among).clip(1))[among]
    predicted = sums_by(partition.codes[known], expected, len(partition.names))
    del among, expected
    measured = proportions(partition, outcomes)
    scale = divide(measured.totals, predicted)
    scaled = measured.statistic.transformed(lambda ends: Interval(*(end * scale for end in ends)))
    return replace(measured, statistic=scaled, counts=None)


def means(partition: Partition, values: Floats, sizes: Floats | None = None) -> LevelEstimates:
    """Measure the mean of values that are never negative. A row with NaN is left out."""
    statistic = mean(partition, values, sizes=sizes, bounds=(0, np.inf), pooled=True)
    return LevelEstimates.among(~np.isnan(values), partition, statistic)


def aucs(
    partition: Partition,
    values: Floats | Codes,
    outcomes: Codes,
    weights: Callable[[], Floats | None] = lambda: None,
) -> LevelEstimates:
    """Measure the AUC of the values for the outcome in each level. A tie counts half.

    A row with outcome -1 is left out. Weights are made when needed, since thousands of AUCs may be
    waiting to be judged.
    """

    @cache
    def measure() -> AtConfidence:
        subjects = partition.subjects if partition.repeats else None
        # For narrow integers, the stable sort is a radix sort.
        order = values.argsort(kind="stable" if values.dtype.kind == "i" else None)
        ordered = SortedValues(values.take(order).astype(np.float64), order)
        ranking = Ranking.of_sorted(ordered, outcomes, weights(), subjects)
        return auc(ranking.divided(partition.codes, len(partition.names))).at

    at = cache(lambda confidence: measure()(confidence))
    return LevelEstimates.among(outcomes >= 0, partition, Statistic(at))


def with_doubled_variance(measured: LevelEstimates) -> LevelEstimates:
    """Widen the interval of a proportion or an AUC to which each row contributes twice.

    A row counts as itself, and also as another row's neighbor or in the training of its model.
    """

    def widen(ends: Interval) -> Interval:
        low, high = (np.clip(ends.value + 2**0.5 * (end - ends.value), 0, 1) for end in ends[1:])
        return Interval(ends.value, low, high)

    return replace(measured, statistic=measured.statistic.transformed(widen))
