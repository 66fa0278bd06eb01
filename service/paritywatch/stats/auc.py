"""The area under the ROC curve: how often a positive row outscores a negative one."""

from dataclasses import replace
from functools import partial

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask, cross_tabulate, divide
from paritywatch.stats import intervals
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import Jackknife, effective_size
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.statistic import AtConfidence, Statistic


def auc(ranking: Ranking) -> Statistic:
    """Estimate each group's AUC, with DeLong's variance or, with subjects, Obuchowski's."""
    if not ranking.is_simple_sample:
        return _from_placements(ranking, placements(ranking))
    sides = [
        _by_label(ranking.scores[rows], ranking.labels[rows] == 1)
        for rows in ranking.group_slices()
    ]
    (_, negative), (value, positive) = (
        Jackknife.of_simple_samples(each[label] for each in sides) for label in (0, 1)
    )
    return Statistic(_wilson(np.clip(value, 0, 1), positive, negative, 0))


def auc_interval(ranking: Ranking, confidence: float) -> Interval:
    """Return each group's AUC with its interval."""
    return auc(ranking).at(confidence)


def stratified_auc(whole: Ranking, sides: Codes, strata: Codes) -> Statistic:
    """Estimate two groups' AUCs from pairs of rows that share a stratum (Janes and Pepe 2009).

    `sides` and `strata` are those of the rows before ranking. Both groups get the same mix of
    strata, in which each weighs as much as the harmonic mean of its four counts by group and label.
    """
    size = int(strata.max(initial=0)) + 1
    blocks = sides.astype(np.intp) * size + strata
    ranking = whole.divided(blocks, 2 * size)
    block = blocks[ranking.rows]
    totals = cross_tabulate(ranking.labels, block, (2, 2 * size), ranking.weights)
    mix = np.nan_to_num(1 / divide(np.ones(1), totals).reshape(4, size).sum(axis=0))
    factors = np.nan_to_num(divide(np.tile(mix, 2), totals))
    weights = np.asarray(ranking.weighted(factors[ranking.labels, block]), np.float64)
    by_side = replace(ranking, weights=weights, sizes=ranking.sizes.reshape(2, size).sum(axis=1))
    return _from_placements(by_side, np.nan_to_num(placements(ranking)))


def placements(ranking: Ranking) -> Floats:
    """Return each ranked row's placement among the rows of its group that have the other label."""
    found = np.empty(len(ranking.scores))
    for rows in ranking.group_slices():
        weights = None if ranking.weights is None else ranking.weights[rows]
        positive = ranking.labels[rows] == 1
        for side, placed in zip(
            (~positive, positive), _by_label(ranking.scores[rows], positive, weights), strict=True
        ):
            found[rows][np.flatnonzero(side)] = placed
    return found


def _from_placements(ranking: Ranking, placements: Floats) -> Statistic:
    """Estimate the AUC as the mean of the placements of either label's rows.

    A subject's influence is therefore the sum of its influences on two means.
    """
    clusters, sums = ranking.clusters, ranking.per_label(placements)

    def side(label: int) -> tuple[Floats, Jackknife]:
        hits, trials = sums[label], ranking.label_weights[label]
        value = np.clip(divide(clusters.total(hits), clusters.total(trials)), 0, 1)
        return value, Jackknife.of(value, hits, trials, clusters)

    (_, negative), (value, positive) = side(0), side(1)
    at = _wilson(value, positive, negative, clusters.total(positive.influence * negative.influence))
    if not clusters.shared:
        return Statistic(at)
    return Statistic(at, positive.influence + negative.influence, clusters)


def _wilson(
    value: Floats, positive: Jackknife, negative: Jackknife, covariance: Floats | float
) -> AtConfidence:
    variance = positive.variance + negative.variance + 2 * covariance
    with np.errstate(divide="ignore", invalid="ignore"):
        min_n_eff = _size_of_pairs(value, positive.min_n_eff, negative.min_n_eff)
        size = effective_size(value, variance, min_n_eff, np.inf)
        return partial(intervals.wilson, value, size, _degrees_of_freedom(positive, negative))


def _by_label(scores: Floats, positive: Mask, weights: Floats | None = None) -> list[Floats]:
    """Return the placements of the negative rows, and those of the positive ones.

    A placement is the share of the other label's rows that a row is ranked correctly against. The
    rows are one group's, in ascending order of score. A tie counts half.
    """
    places = np.flatnonzero(~positive), np.flatnonzero(positive)
    # Runs of equal scores begin and end where `as_before` changes.
    as_before = np.zeros(len(scores) + 1, bool)
    np.equal(scores[1:], scores[:-1], out=as_before[1:-1])
    first, last = np.flatnonzero(as_before[1:] != as_before[:-1]).reshape(-1, 2).T
    tie_starts, tie_ends = ([p.searchsorted(ends) for p in places] for ends in (first, last + 1))

    def share_below(label: int) -> Floats:
        own, other = places[label], places[1 - label]
        if weights is None:
            cumulative = np.arange(len(other) + 1.0)
        else:
            cumulative = np.concatenate([[0], np.cumsum(weights[other])])
        below = cumulative.take(own - np.arange(len(own)))
        in_ties = (cumulative[tie_starts[1 - label]] + cumulative[tie_ends[1 - label]]) / 2
        if len(first):
            tied = (as_before[1:] | as_before[:-1]).take(own)
            below[tied] = in_ties.repeat(tie_ends[label] - tie_starts[label])
        below /= cumulative[-1] or np.nan
        return below

    return [1 - share_below(0), share_below(1)]


def _size_of_pairs(auc: Floats, positives: Floats, negatives: Floats) -> Floats:
    """Return the number of independent rows that all pairs of these subjects are worth.

    This is Hanley and McNeil's variance, made symmetric by using the mean of the two counts.
    """
    overlap = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return positives * negatives / (1 + ((positives + negatives) / 2 - 1) * overlap)


def _degrees_of_freedom(first: Jackknife, second: Jackknife) -> Floats:
    """Welch's degrees of freedom, for subjects that vary as much under either label."""
    m, n = first.subjects, second.subjects
    return (1 / m + 1 / n) ** 2 / (1 / (m**2 * (m - 1)) + 1 / (n**2 * (n - 1)))
