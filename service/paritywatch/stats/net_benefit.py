"""Decision curves (Vickers and Elkin 2006): what acting on a probability is worth.

Whoever acts at the risk t holds a false positive to cost t / (1 − t) of what a true positive
gains. Net benefit is the share of true positives, less the share of false ones at that cost.
"""

from collections.abc import Iterator

import numpy as np

from paritywatch.arrays import Floats, divide
from paritywatch.stats import intervals
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import ZERO_VARIANCE, Jackknife, effective_size
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.stats.ranking import Ranking

_LOW = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05]
_ROUND = np.array([*_LOW, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99])
_CUSTOMARY = [0.1, 0.2, 0.3]
_ODDS_RATIO = 10
"""A threshold suits an outcome if its odds are within this factor of the outcome's."""


def round_thresholds(prevalence: float, in_use: float | None) -> Floats:
    """Choose ascending thresholds around the prevalence, with 0.1, 0.2, 0.3 and the one in use."""
    above, below = _ROUND * (1 - prevalence), (1 - _ROUND) * prevalence
    suitable = _ROUND[np.maximum(above, below) <= _ODDS_RATIO * np.minimum(above, below)]
    own = [in_use] if in_use is not None and 0 <= in_use < 1 else []
    return np.unique([*suitable, *_CUSTOMARY, *own])


def net_benefits(
    ranking: Ranking, thresholds: Floats, confidence: float
) -> tuple[Interval, Interval]:
    """Estimate the net benefit of the scores and of treating all, on the axes (threshold, group).

    The first interval is MOVER's on the shares of true and of false positives. The second follows
    from the prevalence's, which is the share of true positives when all are treated.
    """
    shares, correlation = _treated_shares(ranking, thresholds, confidence)
    cost = (thresholds / (1 - thresholds))[:, None]
    harm = Interval(*(end[1:, 0] * cost for end in shares))
    benefit = Interval(*(end[1:, 1] for end in shares))
    treat_all = Interval(*(end[0, 1] - (1 - end[0, 1]) * cost for end in shares))
    value, low, high = intervals.difference(benefit, harm, correlation[1:])
    return Interval(value, np.maximum(low, -cost), np.minimum(high, 1)), treat_all


def _treated_shares(
    ranking: Ranking, thresholds: Floats, confidence: float
) -> tuple[Interval, Floats]:
    """Estimate the shares of false and of true positives, and the correlation of the two.

    The axes are (threshold, label, group), and the first threshold is one that treats all.
    """
    levels, groups = len(thresholds) + 1, len(ranking.sizes)
    every = range(2 * levels)
    table = ContingencyTable.of_sums(*ranking.tabulate(thresholds).reshape(3, 2 * levels, groups))
    sides = [(tuple(every[c::2]), tuple(sorted({*every} - {*every[c::2]}))) for c in every]
    shape = levels, 2, groups
    n_eff = np.array([share.n_eff for share in table.proportions(sides)]).reshape(shape)
    treated = _at_or_above(table.weights.reshape(shape).copy())
    value = divide(treated, treated[0].sum(axis=0))
    if ranking.subjects is None:
        plain = intervals.wilson(value, n_eff, None, confidence)
        correlation = _row_correlation(value, table.squared_weights.reshape(shape))
        return intervals.with_poisson_bound(plain, n_eff, confidence), correlation
    variance, subjects, min_n_eff, correlation = (
        np.array(each[::-1]) for each in zip(*_jackknives(ranking, thresholds, value), strict=True)
    )
    n_eff = effective_size(value, variance, min_n_eff[:, None], n_eff)
    return intervals.wilson(value, n_eff, subjects[0] - 1, confidence), correlation


def _at_or_above(sums: Floats) -> Floats:
    """Add to each level on the first axis all that follow it, in place."""
    for level in reversed(range(len(sums) - 1)):
        sums[level] += sums[level + 1]
    return sums


def _row_correlation(value: Floats, squared_weights: Floats) -> Floats:
    """Return the correlation of the two shares for independent rows, each in one share at most."""
    inside, total = _at_or_above(squared_weights.copy()), squared_weights.sum(axis=(0, 1))
    variances = inside * (1 - value) ** 2 + (total - inside) * value**2
    covariance = total * value.prod(axis=1) - (inside * value[:, ::-1]).sum(axis=1)
    spread = np.sqrt(np.maximum(variances, 0).prod(axis=1))
    return np.clip(np.nan_to_num(divide(covariance, spread)), -1, 1)


def _jackknives(
    ranking: Ranking, thresholds: Floats, value: Floats
) -> Iterator[tuple[Floats, ...]]:
    """Yield each threshold's two variances, subjects, least effective size and correlation.

    The highest threshold comes first, and each lower one treats the rows of one more bin.
    """
    clusters = ranking.clusters
    jackknife = Jackknife.over(ranking.label_weights.sum(axis=0), clusters)
    treated = np.zeros_like(ranking.label_weights)
    bins = ranking.per_label_between(thresholds, descending=True)
    for shares, more in zip(value[::-1], bins, strict=True):
        treated += more
        false, true = map(jackknife, shares, treated)
        product = false.variance * true.variance
        covariance = clusters.total(false.influence * true.influence)
        covariance *= divide(true.subjects - 1, true.subjects)
        correlation = np.where(product > ZERO_VARIANCE**2, divide(covariance, np.sqrt(product)), 0)
        yield np.array([false.variance, true.variance]), true.subjects, true.min_n_eff, correlation
