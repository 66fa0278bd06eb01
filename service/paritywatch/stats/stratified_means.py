"""The means of two groups, standardized to the same strata or to the same score."""

import numpy as np
from scipy.special import ndtri

from paritywatch.arrays import Codes, Floats, code_type, divide, renumber, sums_by
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.partition import Partition
from paritywatch.stats.skewed_means import SkewedMean
from paritywatch.stats.stratified import StratifiedPair, quantile_bins

_ROWS_IN_A_LINE = 10
_LINES = 5, 100
"""The fewest and the most pieces in the trend of the values against the scores."""
_NO_VARIANCE = 1e-9


def stratified_means(pair: Partition, values: Floats, strata: Codes) -> SkewedMean:
    """Standardize the two levels' means with Mantel and Haenszel's weights. No value may be NaN.

    Their difference is the coefficient of the level in a regression with a term for each stratum.
    The intervals rest on that regression's residuals, since what varies between strata cancels.
    """
    return SkewedMean.of(*standardize(pair, values, strata))


def standardize(pair: Partition, values: Floats, strata: Codes) -> tuple[Partition, Floats]:
    """Return the weighted rows whose means are `stratified_means`: each level plus a residual."""
    sides, weights = pair.codes, _weights(pair)
    unexplained = np.sqrt(np.maximum(1 - _leverage(pair, strata, weights), 0))
    standard = StratifiedPair.of(sides, strata, np.ones(len(sides), bool), weights).weights
    levels = _mean_by(sides, values, standard)
    residuals = values - levels
    residuals -= _mean_by(strata, residuals, weights)
    # A subject pulls its stratum's mean toward itself, which the HC2 correction undoes.
    residuals = np.nan_to_num(divide(residuals, unexplained), copy=False)
    residuals -= _mean_by(sides, residuals, standard)
    standardized = Partition(pair.column, pair.names, sides, pair.subjects, weights=standard)
    return standardized, levels + residuals


def at_bin_centers(pair: Partition, values: Floats, scores: Floats, bins: Codes) -> Floats:
    """Move each value to where it would be at the center of its bin of scores.

    Within a bin, the group with higher scores still has higher values, which would pass for a gap.
    This analysis of covariance removes that. It uses only the scores' ranks, so the result is the
    same on any scale of score.
    """
    weights, cells = _weights(pair), 2 * bins.astype(np.intp) + pair.codes
    trend = _trend(values, scores, weights)
    within = trend - _mean_by(cells, trend, weights)
    centered = trend - _mean_by(bins, trend, weights)
    variance = np.sum(weights * within**2)
    if variance <= _NO_VARIANCE * np.sum(weights * centered**2):
        return values
    slope = np.sum(weights * within * (values - _mean_by(cells, values, weights))) / variance
    # The slope is 1 where the trend is right, and a few rows must not carry it far from there.
    return np.asarray(values - np.clip(slope, 0, 2) * centered)


def _trend(values: Floats, scores: Floats, weights: Floats) -> Floats:
    """Smooth the values against the scores' normal ranks, by a line in each of some bins."""
    _, places, ties = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = ndtri((ties.cumsum() - ties / 2) / len(scores))[places]
    bins = renumber(quantile_bins(ranks, int(np.clip(len(ranks) // _ROWS_IN_A_LINE, *_LINES))))
    totals = sums_by(bins, weights)
    if len(totals) < 2:
        return np.zeros(len(values))
    centers, means = (sums_by(bins, weights * each) / totals for each in (ranks, values))
    return np.asarray(means[bins] + np.gradient(means, centers)[bins] * (ranks - centers[bins]))


def _weights(pair: Partition) -> Floats:
    return np.ones(len(pair.codes)) if pair.weights is None else pair.weights


def _leverage(pair: Partition, strata: Codes, weights: Floats) -> Floats:
    """Give each row the share of its stratum's weight that its subject's rows in its level have."""
    size = 2 * (int(strata.max(initial=0)) + 1)
    cells = Clusters.of(pair.subjects, 2 * strata.astype(code_type(size)) + pair.codes, size)
    return np.asarray(cells.sums(weights)[cells.of_row] / sums_by(strata, weights)[strata])


def _mean_by(codes: Codes, values: Floats, weights: Floats) -> Floats:
    """Give each row the weighted mean of the rows with its code, or 0 if they have no weight."""
    means = divide(sums_by(codes, weights * values), sums_by(codes, weights))
    return np.asarray(np.nan_to_num(means)[codes])
