"""How sure each rate is, given whose rows they are. docs/statistics.md explains the method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from paritywatch.fairness import intervals
from paritywatch.fairness.counts import Floats
from paritywatch.fairness.intervals import Interval
from paritywatch.fairness.rates import Formula, Gap, Quotient, Rising, Share, divide
from paritywatch.fairness.sample import Clusters, Sample

_LEANING = 10
"""Tuned by simulation: the fewer the subjects with the rarer outcome, times this, the more the
effective size leans toward the number of subjects."""
_ROUNDING = 1e-24
"""A variance below this is the rounding error of one that is 0."""
_SHRINKAGE = 4
"""A correlation seen in k subjects is multiplied by k / (k + this), since it is itself noisy."""

AtConfidence = Callable[[float], Interval]


@dataclass(frozen=True)
class Measure:
    """A rate in each group."""

    at: AtConfidence
    influence: Floats | None
    """For each cluster, how far its group's rate falls without it. None without subjects."""


@dataclass(frozen=True)
class Contrast:
    """A rate in each group, alone and against the reference's."""

    rate: AtConfidence
    ratio: AtConfidence
    difference: AtConfidence


def measure(formula: Formula, sample: Sample, growth: Floats | float = 1) -> Measure:
    """With `growth`, the intervals are those of a like sample that many times as large."""
    match formula:
        case Share():
            return _share(formula, sample, growth)
        case Rising(inner, function):
            base = measure(inner, sample, growth)
            at = base.at
            return Measure(cache(lambda level: _rising(at(level), function)), base.influence)
        case Gap(first, second) | Quotient(first, second):
            combine = gap if isinstance(formula, Gap) else _quotient
            parts = _share(first, sample, growth), _share(second, sample, growth)
            return combine(*parts, sample.clusters)


def contrast(rate: Measure, clusters: Clusters | None, reference: int) -> Contrast:
    at, correlation = rate.at, _between_groups(rate, clusters, reference)
    return Contrast(
        at,
        lambda level: intervals.ratio(at(level), at(level).take(reference), correlation),
        lambda level: intervals.difference(at(level), at(level).take(reference), correlation),
    )


def _share(share: Share, sample: Sample, growth: Floats | float) -> Measure:
    value = share(sample.weights)
    cells = share.hits + share.misses
    total = sample.weights.total(cells)
    # Kish's effective size, which without weights is the number of rows.
    rows = divide(total**2, sample.squared_weights.total(cells))
    if sample.clusters is None or sample.cluster_weights is None:
        # Weights that go with the outcome cost more than Kish's formula allows for.
        scatter = (1 - value) ** 2 * sample.squared_weights.total(share.hits)
        scatter += value**2 * sample.squared_weights.total(share.misses)
        size = growth * np.fmin(rows, divide(value * (1 - value) * total**2, scatter))
        return Measure(cache(lambda level: intervals.wilson(value, size, None, level)), None)
    hits, trials = sample.cluster_weights.total(share.hits), sample.cluster_weights.total(cells)
    return clustered_mean(value, hits, trials, sample.clusters, rows, growth)


def clustered_mean(
    value: Floats,
    hits: Floats,
    trials: Floats,
    clusters: Clusters,
    most: Floats | float,
    growth: Floats | float = 1,
) -> Measure:
    """Each group's `value`, the mean of outcomes between 0 and 1 of which each cluster has a sum
    of `hits` in `trials`. It is worth at `most` that many independent rows."""
    total, subjects = clusters.total(trials), clusters.total(trials > 0)
    rest = clusters.spread(total) - trials
    influence = np.zeros_like(trials)
    np.divide(hits - clusters.spread(value) * trials, rest, out=influence, where=rest > 0)
    variance = divide(subjects - 1, subjects) * clusters.total(influence**2)
    floor = divide(total**2, clusters.total(trials**2))
    size = effective_size(value, variance / growth, floor * growth, most * growth)
    return Measure(
        cache(lambda level: intervals.wilson(value, size, subjects * growth - 1, level)), influence
    )


def effective_size(value: Floats, variance: Floats, floor: Floats, most: Floats | float) -> Floats:
    """The number of independent rows that would be as informative. `floor` is that number if each
    subject's rows all agreed, which is assumed where the data shows no variation to go by."""
    seen = np.minimum(most, divide(value * (1 - value), variance))
    seen = np.where((variance > _ROUNDING) & (seen > 0), seen, floor)
    leaning = 1 / (1 + _LEANING * floor * np.minimum(value, 1 - value))
    return 1 / ((1 - leaning) / seen + leaning / floor)


def gap(first: Measure, second: Measure, clusters: Clusters | None) -> Measure:
    a, b, correlation = first.at, second.at, _within_groups(first, second, clusters)
    at = cache(lambda level: intervals.difference(a(level), b(level), correlation))
    if first.influence is None or second.influence is None:
        return Measure(at, None)
    return Measure(at, first.influence - second.influence)


def _quotient(first: Measure, second: Measure, clusters: Clusters | None) -> Measure:
    a, b, correlation = first.at, second.at, _within_groups(first, second, clusters)
    at = cache(lambda level: _if_defined(intervals.ratio(a(level), b(level), correlation)))
    if clusters is None or first.influence is None or second.influence is None:
        return Measure(at, None)
    # The delta method, up to a factor for each group, on which no correlation depends.
    value = np.nan_to_num(divide(a(0.5).value, b(0.5).value))
    return Measure(at, first.influence - clusters.spread(value) * second.influence)


def _rising(inner: Interval, function: Callable[[Floats], Floats]) -> Interval:
    value, low, high = map(function, inner)
    return _if_defined(Interval(value, low, np.where(np.isnan(high), np.inf, high)))


def _if_defined(interval: Interval) -> Interval:
    return Interval(*(np.where(np.isnan(interval.value), np.nan, end) for end in interval))


def _within_groups(first: Measure, second: Measure, clusters: Clusters | None) -> Floats | float:
    """Two rates of one group move together if the same subjects are in both denominators."""
    if clusters is None or first.influence is None or second.influence is None:
        return 0
    a, b = first.influence, second.influence
    return _correlation(a * b, clusters.total(a**2) * clusters.total(b**2), clusters)


def _between_groups(rate: Measure, clusters: Clusters | None, reference: int) -> Floats | float:
    """A group's rate moves with the reference's if they have subjects in common."""
    if clusters is None or rate.influence is None or not clusters.shared:
        return 0
    in_reference = clusters.group == reference
    by_subject = np.zeros(clusters.subject.max() + 1)
    by_subject[clusters.subject[in_reference]] = rate.influence[in_reference]
    squares = clusters.total(rate.influence**2)
    products = rate.influence * by_subject[clusters.subject]
    return _correlation(products, squares * squares[reference], clusters)


def _correlation(products: Floats, squares: Floats, clusters: Clusters) -> Floats:
    seen = np.where(squares > _ROUNDING, divide(clusters.total(products), np.sqrt(squares)), 0)
    subjects = clusters.total(products != 0)
    return seen * subjects / (subjects + _SHRINKAGE)
