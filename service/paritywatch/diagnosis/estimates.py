"""Shares, means and AUCs in each part of a division, with intervals that respect subjects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import stdtrit

from paritywatch.diagnosis.features import Mask
from paritywatch.fairness.metrics import rate_intervals
from paritywatch.fairness.metrics.counts import Floats, cells_of
from paritywatch.fairness.metrics.group_counts import Sample
from paritywatch.fairness.metrics.rate_intervals import Measure
from paritywatch.fairness.metrics.rates import RATES, divide
from paritywatch.inputs.values import Codes
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.intervals import Interval
from paritywatch.stats.partition import Division, sums_by
from paritywatch.stats.ranking import Ranking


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
    rate = rate_intervals.measure(RATES["prevalence"].formula, sample)
    hits, totals = sample.rows.fn, sample.rows.fn + sample.rows.tn
    subjects = division.subjects_among(outcomes >= 0) if clusters else totals
    return Measured(division, rate, hits, totals, subjects)


def shares_of_units(division: Division, hits: Floats, units: Floats) -> Measured:
    """Σ hits / Σ units, where each row has many units, as a sequence has steps."""
    clusters = division.clusters
    hits, units = division.by_cluster(hits), division.by_cluster(units)
    counts, totals = clusters.total(hits), clusters.total(units)
    share = rate_intervals.clustered_mean(divide(counts, totals), hits, units, clusters, totals)
    return Measured(division, share, counts, totals, clusters.total(np.sign(units)))


def adjusted_shares(division: Division, outcomes: Codes, strata: Codes) -> Measured:
    """Each part's share as a multiple of what its mix of strata predicts: indirect standardization.

    The prediction is taken as fixed, which errs toward a wide interval.
    """
    known = (outcomes >= 0) & (division.codes >= 0)
    among = np.unique(strata[known], return_inverse=True)[1]
    expected = (np.bincount(among, outcomes[known]) / np.bincount(among))[among]
    measured = shares(division, outcomes)
    scale = divide(measured.totals, sums_by(division.codes[known], expected, len(division.names)))
    scaled = _reshaped(measured, lambda ends: Interval(*(end * scale for end in ends)))
    return replace(scaled, counts=None)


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


def aucs(
    division: Division,
    values: Floats | Codes,
    outcomes: Codes,
    weights: Callable[[], Floats | None] = lambda: None,
) -> Measured:
    """How often a row with outcome 1 has a higher value than one with 0; a tie counts half.

    A row with outcome -1 is left out. Weights are made when needed, since thousands of AUCs may be
    waiting to be judged.
    """

    def at(level: float) -> Interval:
        subjects = division.subjects if division.repeats else None
        ranking = Ranking.of(values.astype(np.float64), outcomes, weights(), subjects)
        return auc_interval(ranking.divided(division.codes, len(division.names)), level)

    totals = division.rows_among(outcomes >= 0)
    subjects = division.subjects_among(outcomes >= 0) if division.repeats else totals
    return Measured(division, Measure(cache(at), None), None, totals, subjects)


def with_doubled_variance(measured: Measured) -> Measured:
    """Of a share or an AUC to which a row adds both as itself and through another row: as its
    neighbor, or by training the model that scores it."""

    def widen(ends: Interval) -> Interval:
        low, high = (np.clip(ends.value + 2**0.5 * (end - ends.value), 0, 1) for end in ends[1:])
        return Interval(ends.value, low, high)

    return _reshaped(measured, widen)


def _reshaped(measured: Measured, change: Callable[[Interval], Interval]) -> Measured:
    inner = measured.measure
    return replace(measured, measure=Measure(lambda *at: change(inner.at(*at)), inner.influence))
