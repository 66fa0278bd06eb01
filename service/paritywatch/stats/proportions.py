"""Proportions, with Wilson's interval at a sample size that allows for weights and subjects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Self

import numpy as np

from paritywatch.arrays import Amounts, Codes, Floats, cross_tabulate, divide
from paritywatch.stats import intervals
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife, effective_size
from paritywatch.stats.statistic import AtConfidence, Statistic

Cells = tuple[int, ...]
"""Positions on the first axis of a contingency table."""


@dataclass(frozen=True)
class ContingencyTable:
    """Rows counted on the axes (cell, group): all that proportions of those cells depend on."""

    rows: Floats
    weights: Floats
    squared_weights: Floats
    clusters: Clusters | None
    cluster_weights: Floats | None
    """With subjects, the weights on the axes (cell, cluster)."""
    unseen_weight: Floats
    """For each group, what a row in an empty cell might weigh: as much as is typical of the
    group's heaviest cell. Samples are often weighted by outcome."""

    @classmethod
    def of(
        cls,
        cells: Codes,
        groups: Codes,
        shape: tuple[int, int],
        weights: Floats | None = None,
        clusters: Clusters | None = None,
    ) -> Self:
        """Count the rows, given each one's cell and group, and how many there are of either."""
        rows = cross_tabulate(cells, groups, shape)
        table = cls(rows, rows, rows, None, None, np.ones(shape[1]))
        if weights is not None:
            sums, squares = (cross_tabulate(cells, groups, shape, weights**n) for n in (1, 2))
            table = cls.of_sums(rows, sums, squares)
        return table.with_clusters(cells, weights, clusters)

    @classmethod
    def of_sums(cls, rows: Floats, weights: Floats, squares: Floats) -> Self:
        """Make the table of independent rows from their sums of 1, the weight and its square."""
        return cls(rows, weights, squares, None, None, np.fmax.reduce(divide(squares, weights)))

    def with_clusters(
        self, cells: Codes, weights: Floats | None, clusters: Clusters | None
    ) -> Self:
        """Add the sums of each cluster, given the cells and weights of the table's rows."""
        if clusters is None:
            return self
        shape = len(self.rows), len(clusters.group)
        sums = cross_tabulate(cells, clusters.of_row, shape, weights)
        return replace(self, clusters=clusters, cluster_weights=sums)

    def proportions(self, sides: Sequence[tuple[Cells, Cells]]) -> list[Statistic]:
        """Estimate hits / (hits + misses) for each pair of hits and misses, all in one array."""
        every = range(len(self.rows))
        hit, miss = (
            np.array([[cell in pair[side] for cell in every] for pair in sides], float)
            for side in (0, 1)
        )
        total = (hit + miss) @ self.weights
        value = divide(hit @ self.weights, total)
        # Kish's effective size, which without weights is the number of rows. Weights that go with
        # the outcome cost more than it allows for, which the typical weight on each side shows.
        kish = divide(total**2, (hit + miss) @ self.squared_weights)
        typical = (1 - value) * self._typical_weight(hit) + value * self._typical_weight(miss)
        n_eff = np.minimum(kish, divide(total, typical))
        clusters, weights = self.clusters, self.cluster_weights
        if clusters is None or weights is None:
            at = cache(partial(intervals.wilson, value, n_eff, None))
            return [Statistic(partial(_row, at, row), n_eff=n) for row, n in enumerate(n_eff)]

        def summed(cells: Cells) -> Floats:
            return np.asarray(reduce(np.add, (weights[cell] for cell in cells)))

        jackknives = [
            Jackknife.of(mean, summed(hits), summed(hits + misses), clusters)
            for (hits, misses), mean in zip(sides, value, strict=True)
        ]
        at = cache(wilson_over_subjects(value, Jackknife.stack(jackknives), n_eff))
        return [
            Statistic(partial(_row, at, row), each.influence, clusters)
            for row, each in enumerate(jackknives)
        ]

    def _typical_weight(self, side: Floats) -> Floats:
        total = side @ self.weights
        return np.where(total > 0, divide(side @ self.squared_weights, total), self.unseen_weight)


def clustered_proportion(
    hits: Amounts, trials: Amounts, clusters: Clusters, max_n_eff: Floats | float = np.inf
) -> Statistic:
    """Estimate Σ hits / Σ trials from each cluster's sums. A hit may be any number from 0 to 1."""
    value = np.minimum(divide(clusters.total(hits), clusters.total(trials)), 1)
    jackknife = Jackknife.of(value, hits, trials, clusters)
    return Statistic(
        wilson_over_subjects(value, jackknife, max_n_eff), jackknife.influence, clusters
    )


def simple_proportion(samples: Iterable[Amounts], max_n_eff: Floats | float = np.inf) -> Statistic:
    """Do as `clustered_proportion` does, if each of a group's values is one trial of its own."""
    value, jackknife = Jackknife.of_simple_samples(samples)
    return Statistic(wilson_over_subjects(np.minimum(value, 1), jackknife, max_n_eff))


def wilson_over_subjects(
    value: Floats, jackknife: Jackknife, max_n_eff: Floats | float
) -> AtConfidence:
    """Return Wilson's interval at the effective sample size that a jackknife gives."""
    n_eff = effective_size(value, jackknife.variance, jackknife.min_n_eff, max_n_eff)
    return partial(intervals.wilson, value, n_eff, jackknife.subjects - 1)


def modified_wilson(proportion: Statistic) -> Statistic:
    """Give a proportion of independent rows the modified Wilson interval.

    That suits a proportion which others are derived from, or which often rests on a few rows. A
    report's own rates keep the plain interval, which any statistics package can confirm.
    """
    if (n_eff := proportion.n_eff) is None:
        return proportion

    def at(confidence: float) -> Interval:
        return intervals.with_poisson_bound(proportion.at(confidence), n_eff, confidence)

    return Statistic(cache(at))


def _row(at: AtConfidence, row: int, confidence: float) -> Interval:
    return at(confidence).row(row)
