"""How sure each rate is, given whose rows they are. docs/statistics.md explains the method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

import numpy as np

from paritywatch.fairness.metrics.counts import Amounts, Floats
from paritywatch.fairness.metrics.group_counts import Clusters, Sample
from paritywatch.fairness.metrics.rates import (
    Formula,
    Gap,
    Quotient,
    Rising,
    Share,
    divide,
    shares_in,
)
from paritywatch.stats import intervals
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import ROUNDING, Jackknife, effective_size

GROWTH = 2 ** np.arange(0.25, 10.1, 0.25)
"""Multiples of the sample at which intervals are projected."""
_SHRINKAGE = 4
"""A correlation seen in k subjects is multiplied by k / (k + this), since it is itself noisy."""


class AtConfidence(Protocol):
    def __call__(self, confidence: float, projected: bool = False, /) -> Interval:
        """If `projected`, the ends are those of like samples, with a first axis for `GROWTH`."""


@dataclass(frozen=True)
class Measure:
    """A rate in each group."""

    at: AtConfidence
    influence: Floats | None
    """For each cluster, how far its group's rate falls without it. None without subjects."""
    rows: Floats | None = None
    """For a share of independent rows, how many they are worth."""


@dataclass(frozen=True)
class Contrast:
    """A rate in each group, alone and against the reference's."""

    rate: AtConfidence
    ratio: AtConfidence
    difference: AtConfidence


def measure(formula: Formula, sample: Sample) -> Measure:
    return measure_each([formula], sample)[0]


def measure_each(formulas: Sequence[Formula], sample: Sample) -> list[Measure]:
    """The shares that the formulas are made of are measured once each, in one array."""
    shares = list(dict.fromkeys(share for formula in formulas for share in shares_in(formula)))
    measured = dict(zip(shares, _measure_shares(shares, sample), strict=True))
    parts = {share: wary(each) for share, each in measured.items()}
    return [
        measured[formula]
        if isinstance(formula, Share)
        else _derive(formula, parts, sample.clusters)
        for formula in formulas
    ]


def contrast(rate: Measure, clusters: Clusters | None, reference: int) -> Contrast:
    return _contrast(rate.at, _between_groups(rate, clusters, reference), reference)


def contrast_each(rates: Sequence[Measure], clusters: Clusters | None, reference: int) -> Contrast:
    """As one contrast, whose last two axes are (rate, group)."""
    ats = [rate.at for rate in rates]
    correlation = np.array([_between_groups(rate, clusters, reference) for rate in rates])
    stacked = cache(lambda *level: Interval.stack([at(*level) for at in ats]))
    return _contrast(stacked, correlation.reshape(len(rates), -1), reference)


def clustered_mean(
    value: Floats, hits: Amounts, trials: Amounts, clusters: Clusters, most: Floats | float
) -> Measure:
    """Each group's `value`, the mean of outcomes between 0 and 1 of which each cluster has a sum
    of `hits` in `trials`. It is worth at `most` that many independent rows."""
    influence, variance, subjects, floor = Jackknife.of(value, hits, trials, clusters)
    return Measure(partial(_clustered, value, most, variance, subjects, floor), influence)


def gap(first: Measure, second: Measure, clusters: Clusters | None) -> Measure:
    a, b, correlation = first.at, second.at, _within_groups(first, second, clusters)
    at = cache(lambda *level: intervals.difference(a(*level), b(*level), correlation))
    if first.influence is None or second.influence is None:
        return Measure(at, None)
    return Measure(at, first.influence - second.influence)


def wary(share: Measure) -> Measure:
    """For whatever is derived from a share, or rests on a handful of rows as a matter of course.

    A report's own shares keep the plain interval, which any statistics package can confirm.
    """
    if (rows := share.rows) is None:
        return share

    def at(confidence: float, projected: bool = False, /) -> Interval:
        plain = share.at(confidence, projected)
        return plain if projected else intervals.allow_for_rarity(plain, rows, confidence)

    return Measure(cache(at), None)


def _measure_shares(shares: Sequence[Share], sample: Sample) -> list[Measure]:
    hit, miss = np.array([share.cells for share in shares]).swapaxes(0, 1)
    weights, squares = np.array(sample.weights), np.array(sample.squared_weights)
    total = (hit + miss) @ weights
    value = divide(hit @ weights, total)
    # Kish's effective size, which without weights is the number of rows. Weights that go with the
    # outcome cost more than it allows for, which the typical weight on each side shows.
    of_hit, of_miss = (
        np.where(side @ weights > 0, divide(side @ squares, side @ weights), sample.unseen_weight)
        for side in (hit, miss)
    )
    kish = divide(total**2, (hit + miss) @ squares)
    rows = np.minimum(kish, divide(total, (1 - value) * of_hit + value * of_miss))
    clusters, counts = sample.clusters, sample.cluster_weights
    if clusters is None or counts is None:
        at = cache(partial(_independent, value, rows))
        return [Measure(partial(_row, at, row), None, each) for row, each in enumerate(rows)]
    jackknives = [
        Jackknife.of(mean, counts.total(s.hits), counts.total(s.hits + s.misses), clusters)
        for s, mean in zip(shares, value, strict=True)
    ]
    influences, *spread = zip(*jackknives, strict=True)
    variance, subjects, floor = map(np.array, spread)
    at = cache(partial(_clustered, value, rows, variance, subjects, floor))
    return [Measure(partial(_row, at, row), each) for row, each in enumerate(influences)]


def _derive(formula: Formula, shares: dict[Share, Measure], clusters: Clusters | None) -> Measure:
    match formula:
        case Share():
            return shares[formula]
        case Rising(inner, function):
            base = _derive(inner, shares, clusters)
            return Measure(partial(_rising, base.at, function), base.influence)
        case Gap(first, second):
            return gap(shares[first], shares[second], clusters)
        case Quotient(first, second):
            return _quotient(shares[first], shares[second], clusters)


def _growth(value: Floats, projected: bool) -> Floats | float:
    return GROWTH.reshape(-1, *[1] * value.ndim) if projected else 1


def _independent(
    value: Floats, size: Floats, confidence: float, projected: bool = False
) -> Interval:
    return intervals.wilson(value, size * _growth(value, projected), None, confidence)


def _clustered(
    value: Floats,
    most: Floats | float,
    variance: Floats,
    subjects: Floats,
    floor: Floats,
    confidence: float,
    projected: bool = False,
) -> Interval:
    growth = _growth(value, projected)
    size = effective_size(value, variance / growth, floor * growth, most * growth)
    return intervals.wilson(value, size, subjects * growth - 1, confidence)


def _row(at: AtConfidence, row: int, confidence: float, projected: bool = False) -> Interval:
    return at(confidence, projected).row(row)


def _rising(
    inner: AtConfidence,
    function: Callable[[Floats], Floats],
    confidence: float,
    projected: bool = False,
) -> Interval:
    value, low, high = map(function, inner(confidence, projected))
    return Interval(value, low, np.where(np.isnan(high), np.inf, high)).if_defined()


def _quotient(first: Measure, second: Measure, clusters: Clusters | None) -> Measure:
    a, b, correlation = first.at, second.at, _within_groups(first, second, clusters)
    at = cache(lambda *level: intervals.ratio(a(*level), b(*level), correlation).if_defined())
    if clusters is None or first.influence is None or second.influence is None:
        return Measure(at, None)
    # The delta method, up to a factor for each group, on which no correlation depends.
    top, bottom = (clusters.spread(np.fmax(rate(0.95).value, 0)) for rate in (a, b))
    return Measure(at, bottom * first.influence - top * second.influence)


def _contrast(at: AtConfidence, correlation: Floats | float, reference: int) -> Contrast:
    def against_reference(combine: Callable[..., Interval]) -> AtConfidence:
        return cache(lambda *level: combine(at(*level), at(*level).take(reference), correlation))

    return Contrast(at, against_reference(intervals.ratio), against_reference(intervals.difference))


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
    seen = np.where(squares > ROUNDING, divide(clusters.total(products), np.sqrt(squares)), 0)
    subjects = clusters.total(products != 0)
    return seen * subjects / (subjects + _SHRINKAGE)
