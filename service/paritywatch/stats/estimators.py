"""Estimators of any per-row value in each level of a partition.

Every interval takes the subject as the unit of sampling. `contrasts.contrast` compares the levels.
"""

from functools import cache

import numpy as np
from scipy.special import stdtrit

from paritywatch.arrays import Codes, Floats, Mask, divide
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife
from paritywatch.stats.partition import Partition
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.stats.statistic import Statistic


def proportion(partition: Partition, outcomes: Codes | Mask) -> Statistic:
    """Estimate the share of 1s among the rows that hold 0 or 1. A row with -1 is left out."""
    clusters = partition.clusters if partition.repeats else None
    cells, shape = outcomes.astype(np.int8) + 1, (3, len(partition.names))
    table = ContingencyTable.of(cells, partition.codes, shape, partition.weights, clusters)
    return table.proportions([((2,), (1,))])[0]


def mean(
    partition: Partition,
    values: Floats,
    *,
    sizes: Floats | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    pooled: bool = False,
) -> Statistic:
    """Estimate the mean, with Student's interval from a jackknife over subjects.

    Args:
        partition: The levels to estimate it in.
        values: A number for each row. A row with NaN is left out.
        sizes: For a ratio of sums, what each row adds to the denominator. By default, 1.
        bounds: The lowest and highest value that the mean can have.
        pooled: Whether a level's variance is at least what it would be if its subjects were drawn
            from all levels. A few subjects can agree by chance, and skewed values often do.
    """
    known, clusters = ~np.isnan(values), partition.clusters
    sums = partition.by_cluster(np.where(known, values, 0))
    counts = partition.by_cluster(known if sizes is None else known * sizes)
    total = clusters.total(counts)
    value = divide(clusters.total(sums), total)
    influence, variance, subjects, _ = Jackknife.of(value, sums, counts, clusters, np.float64)
    if pooled:
        scatter = np.sum((sums - sums.sum() / (counts.sum() or 1) * counts) ** 2)
        share = divide(clusters.total(counts**2), total**2)
        variance = np.maximum(variance, scatter / (np.sum(counts**2) or 1) * share)

    def at(confidence: float) -> Interval:
        margin = stdtrit(subjects - 1, (1 + confidence) / 2) * np.sqrt(variance)
        margin = np.where(subjects > 1, margin, np.inf)
        return Interval(value, np.clip(value - margin, *bounds), np.clip(value + margin, *bounds))

    return Statistic(cache(at), influence, clusters)
