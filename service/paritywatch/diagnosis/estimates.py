"""Shares, means and AUCs in each part of a division, with intervals that respect subjects."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import betaincinv, stdtrit

from paritywatch.columns.values import Codes
from paritywatch.diagnosis.division import Division
from paritywatch.diagnosis.features import Mask
from paritywatch.fairness import intervals, uncertainty
from paritywatch.fairness.counts import Floats, cells_of
from paritywatch.fairness.intervals import Interval
from paritywatch.fairness.rates import RATES, divide
from paritywatch.fairness.sample import Sample
from paritywatch.fairness.uncertainty import Measure

_FEW = 30
"""With fewer hits or misses, Wilson's interval is too short in the far tails that a correction for
many comparisons reaches, so it is widened to Clopper and Pearson's."""


@dataclass(frozen=True)
class Measured:
    """One quantity in each part of a division."""

    division: Division
    measure: Measure
    counts: Floats | None
    """If it is a share, its numerators."""
    totals: Floats
    subjects: Floats


def shares(division: Division, outcomes: Codes | Mask) -> Measured:
    """The share of 1s among the rows that hold 0 or 1. A row that holds -1 is left out."""
    cells = cells_of(outcomes.astype(np.int8), np.zeros(len(outcomes), np.int8))
    clusters = division.clusters if division.repeats else None
    sample = Sample.of(cells, division.codes, len(division.names), None, clusters)
    rate = uncertainty.measure(RATES["prevalence"].formula, sample)
    hits, misses = sample.rows.fn, sample.rows.tn

    def at(level: float) -> Interval:
        value, low, high = rate.at(level)
        low = np.fmin(low, _exact_low(hits, misses, level))
        return Interval(value, low, np.fmax(high, 1 - _exact_low(misses, hits, level)))

    subjects = division.clusters.total(np.sign(division.by_cluster(1.0 * (outcomes >= 0))))
    return Measured(division, Measure(cache(at), rate.influence), hits, hits + misses, subjects)


def _exact_low(hits: Floats, misses: Floats, level: float) -> Floats:
    few = (hits > 0) & (hits < _FEW)
    return np.where(few, betaincinv(np.maximum(hits, 1), misses + 1, (1 - level) / 2), np.nan)


def means(division: Division, sums: Floats, sizes: Floats) -> Measured:
    """Σ sums / Σ sizes, of values that are never negative, given for each cluster.

    The variance is the jackknife's, but at least what the part would have if its subjects were
    drawn from all parts: a few subjects can agree by chance, and skewed values often do.
    """
    clusters = division.clusters
    totals, subjects = clusters.total(sizes), clusters.total(np.sign(sizes))
    value = divide(clusters.total(sums), totals)
    influence = divide(sums - clusters.spread(value) * sizes, clusters.spread(totals) - sizes)
    own = divide(subjects - 1, subjects) * clusters.total(np.nan_to_num(influence) ** 2)
    scatter = np.sum((sums - sums.sum() / (sizes.sum() or 1) * sizes) ** 2)
    pooled = scatter / (np.sum(sizes**2) or 1) * divide(clusters.total(sizes**2), totals**2)

    def at(level: float) -> Interval:
        margin = stdtrit(subjects - 1, (1 + level) / 2) * np.sqrt(np.maximum(own, pooled))
        margin = np.where(subjects > 1, margin, np.inf)
        return Interval(value, np.maximum(value - margin, 0), value + margin)

    return Measured(division, Measure(cache(at), None), None, totals, subjects)


def aucs(division: Division, values: Floats, outcomes: Codes, inflation: float = 1) -> Measured:
    """How often a row with outcome 1 has a higher value than one with 0; a tie counts half.

    The variance is DeLong's with each subject's rows summed, times `inflation`.
    """
    clusters = division.clusters
    known = ~np.isnan(values)
    sides = [known & (outcomes == side) for side in (0, 1)]
    value, influence = np.full(len(division.names), np.nan), np.zeros(len(values))
    for part in range(len(value)):
        zeros, ones = (np.flatnonzero(side & (division.codes == part)) for side in sides)
        if len(zeros) and len(ones):
            wins, losses = _placements(values[ones], values[zeros])
            value[part] = wins.mean()
            influence[ones] = (wins - value[part]) / len(ones)
            influence[zeros] = (losses - value[part]) / len(zeros)

    rows = np.array([division.by_cluster(1.0 * side) for side in sides])
    negatives, positives = map(clusters.total, rows)
    fewest = np.minimum(*map(clusters.total, np.sign(rows)))
    variance = divide(fewest, fewest - 1) * clusters.total(division.by_cluster(influence) ** 2)
    # Were the values unrelated to the outcome, the AUC would vary like a share of this many rows.
    most = 3 * divide(negatives * positives, negatives + positives)
    with np.errstate(divide="ignore", invalid="ignore"):
        size = uncertainty.effective_size(value, variance, fewest, most) / inflation
    at = cache(lambda level: intervals.wilson(value, size, fewest - 1, level))
    subjects = clusters.total(np.sign(rows.sum(axis=0)))
    return Measured(division, Measure(at, None), None, negatives + positives, subjects)


def _placements(ones: Floats, zeros: Floats) -> tuple[Floats, Floats]:
    """For each of `ones`, the share of `zeros` below it; for each of `zeros`, of `ones` above."""
    distinct, ranks = np.unique(np.concatenate([ones, zeros]), return_inverse=True)

    def below(among: Codes) -> Floats:
        counts = np.bincount(among, minlength=len(distinct))
        return (np.cumsum(counts) - counts / 2) / len(among)

    of_ones, of_zeros = ranks[: len(ones)], ranks[len(ones) :]
    return below(of_zeros)[of_ones], 1 - below(of_ones)[of_zeros]
