"""Differences and ratios of statistics. Where subjects are shared, they allow for correlation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from paritywatch.arrays import Amounts, Floats, divide
from paritywatch.stats import intervals
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import ZERO_VARIANCE
from paritywatch.stats.statistic import AtConfidence, Statistic

_SHRINKAGE = 4
"""A correlation seen in k subjects is multiplied by k / (k + this), since it is itself noisy."""


@dataclass(frozen=True)
class Contrast:
    """A statistic in each group, alone and against the reference group's."""

    own: AtConfidence
    ratio: AtConfidence
    """It has a meaning only for a statistic that is never negative."""
    difference: AtConfidence


def contrast(statistic: Statistic, reference: int, correlation: float = 0) -> Contrast:
    """Compare each group with the one at position `reference`.

    Groups that share subjects have the correlation that those show, in place of `correlation`.
    """
    if statistic.clusters is not None and statistic.clusters.shared:
        return _contrast(statistic.at, _between_groups(statistic, reference), reference)
    return _contrast(statistic.at, correlation, reference)


def contrast_each(statistics: Sequence[Statistic], reference: int) -> Contrast:
    """Compare several statistics as one contrast, whose last two axes are (statistic, group)."""
    ats = [each.at for each in statistics]
    correlation = np.array(
        np.broadcast_arrays(*(_between_groups(each, reference) for each in statistics))
    )
    stacked = cache(lambda level: Interval.stack([at(level) for at in ats]))
    return _contrast(stacked, correlation.reshape(len(ats), -1), reference)


def difference(first: Statistic, second: Statistic, known: Floats | None = None) -> Statistic:
    """Subtract one statistic from another of the same rows, in each group.

    Their correlation is `known`, or else follows from their influences.
    """
    a, b = first.at, second.at
    correlation = _within_groups(first, second) if known is None else known
    at = cache(lambda level: intervals.difference(a(level), b(level), correlation))
    if first.influence is None or second.influence is None:
        return Statistic(at)
    return Statistic(at, first.influence - second.influence, first.clusters)


def ratio(first: Statistic, second: Statistic) -> Statistic:
    """Divide one statistic by another of the same rows, in each group."""
    a, b, correlation = first.at, second.at, _within_groups(first, second)
    at = cache(lambda level: intervals.ratio(a(level), b(level), correlation).if_defined())
    if first.clusters is None or first.influence is None or second.influence is None:
        return Statistic(at)
    # The delta method, up to a factor for each group, on which no correlation depends.
    top, bottom = (first.clusters.spread(np.fmax(each(0.95).value, 0)) for each in (a, b))
    return Statistic(at, bottom * first.influence - top * second.influence, first.clusters)


def simple_correlation(samples: Iterable[tuple[Amounts, Amounts]]) -> Floats:
    """Return the correlation of two means in each group, if its rows are a simple random sample."""
    found = []
    for pair in samples:
        size = max(len(pair[0]), 1)
        a, b = (each - each.sum() / size for each in pair)
        sums = (np.einsum("i,i", *factors) for factors in ((a, b), (a, a), (b, b)))
        found.append((*(each / max(size - 1, 1) ** 2 for each in sums), np.count_nonzero(a != 0)))
    products, first, second, rows = np.array(found, np.float64).reshape(-1, 4).T
    return _shrunk(products, first * second, rows)


def _contrast(at: AtConfidence, correlation: Floats | float, reference: int) -> Contrast:
    def against_reference(combine: Callable[..., Interval]) -> AtConfidence:
        return cache(lambda level: combine(at(level), at(level).take(reference), correlation))

    return Contrast(at, against_reference(intervals.ratio), against_reference(intervals.difference))


def _within_groups(first: Statistic, second: Statistic) -> Floats | float:
    """Two statistics of one group move together if they rest on the same subjects."""
    a, b, clusters = first.influence, second.influence, first.clusters
    if clusters is None or a is None or b is None:
        return 0
    return _correlation(a * b, clusters.total(a**2) * clusters.total(b**2), clusters)


def _between_groups(statistic: Statistic, reference: int) -> Floats | float:
    """A group's value moves with the reference's if they have subjects in common."""
    influence, clusters = statistic.influence, statistic.clusters
    if clusters is None or influence is None or not clusters.shared:
        return 0
    squares = clusters.total(influence**2)
    products = influence * clusters.in_group(influence, reference)
    return _correlation(products, squares * squares[reference], clusters)


def _correlation(products: Floats, squares: Floats, clusters: Clusters) -> Floats:
    return _shrunk(clusters.total(products), squares, clusters.total(products != 0))


def _shrunk(products: Floats, squares: Floats, subjects: Floats) -> Floats:
    plain = np.where(squares > ZERO_VARIANCE, divide(products, np.sqrt(squares)), 0)
    return plain * subjects / (subjects + _SHRINKAGE)
