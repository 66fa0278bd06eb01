"""How good each group's scores are, whatever the threshold: ranking, error and calibration."""

from dataclasses import replace

import numpy as np

from paritywatch.fairness.metrics.counts import Amounts, Counts, Floats, cells_of
from paritywatch.fairness.metrics.group_counts import Sample
from paritywatch.fairness.metrics.rate_intervals import Measure, clustered_mean, gap, measure, wary
from paritywatch.fairness.metrics.rates import RATES, divide
from paritywatch.fairness.report import CalibrationBin, Estimate, ScoreQuality
from paritywatch.fairness.verdicts.band import estimates
from paritywatch.inputs.values import Codes, code_type
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.intervals import Interval
from paritywatch.stats.ranking import Ranking

_BINS = 10
_STARTS = np.arange(_BINS) / _BINS
_DIGITS = 12
"""Enough to hide the order in which rows were summed."""


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1)


def measure_probabilities(ranking: Ranking) -> tuple[Measure, Measure]:
    """The Brier score, and the mean score minus the prevalence."""
    trials = ranking.per_cluster(np.ones(len(ranking.scores), np.int8))
    total = ranking.clusters.total(trials)

    def mean(outcomes: Amounts, most: Floats | float = np.inf) -> Measure:
        hits = ranking.per_cluster(outcomes)
        value = np.minimum(divide(ranking.clusters.total(hits), total), 1)
        return clustered_mean(value, hits, trials, ranking.clusters, most)

    brier = Measure(mean(np.square(ranking.scores - ranking.labels)).at, None)
    prevalence = mean(ranking.labels, ranking.sizes.astype(np.float64))
    return brier, gap(mean(ranking.scores), prevalence, ranking.clusters)


def describe_scores(ranking: Ranking, probabilities: bool, confidence: float) -> list[ScoreQuality]:
    size = len(ranking.sizes)
    auc = _estimates(auc_interval(ranking, confidence))
    brier = calibration_gap = [Estimate(value=None, low=None, high=None)] * size
    bins: list[list[CalibrationBin]] = [[]] * size
    if probabilities:
        brier, calibration_gap = (
            _estimates(each.at(confidence)) for each in measure_probabilities(ranking)
        )
        bins = _calibration(ranking, confidence)
    return [
        ScoreQuality(auc=a, brier=b, calibration_gap=g, calibration=c)
        for a, b, g, c in zip(auc, brier, calibration_gap, bins, strict=True)
    ]


def measure_tenths(ranking: Ranking) -> tuple[Codes, Floats, Measure]:
    """The rows, mean score and prevalence of each tenth of each group, as if that were a group.
    They are in the order (tenth, group)."""
    groups = len(ranking.sizes)
    size = _BINS * groups
    starts = [s.start + ranking.scores[s].searchsorted(_STARTS) for s in ranking.group_slices()]
    rows = np.diff(np.concatenate([*starts, [len(ranking.scores)]]))
    bins = np.arange(size, dtype=code_type(size)).reshape(_BINS, groups).T.ravel().repeat(rows)
    cells = cells_of(ranking.labels, np.zeros(len(bins), bool))
    sample = Sample.of(cells, bins, size, ranking.weights)
    in_group = np.fmax.reduce(sample.unseen_weight.reshape(_BINS, groups))
    sample = replace(sample, unseen_weight=np.tile(in_group, _BINS))
    sums = np.bincount(bins, ranking.weighted(ranking.scores), size)
    means = divide(sums.astype(np.float64), np.sum(sample.weights, axis=0)).round(_DIGITS)
    formula, rows = RATES["prevalence"].formula, sample.rows.total(Counts._fields).astype(int)
    prevalence = measure(formula, sample)
    if ranking.subjects is None:
        return rows, means, wary(prevalence)
    clusters = ranking.clusters.split(bins // max(groups, 1), _BINS)
    hits, trials = (
        np.bincount(clusters.of_row, each, len(clusters.group)).astype(np.float64, copy=False)
        for each in (ranking.weighted(ranking.labels), ranking.weights)
    )
    most = np.inf if prevalence.rows is None else prevalence.rows
    return rows, means, clustered_mean(formula(sample.weights), hits, trials, clusters, most)


def _calibration(ranking: Ranking, confidence: float) -> list[list[CalibrationBin]]:
    rows, means, measured = measure_tenths(ranking)
    prevalence = np.array(measured.at(confidence)).T.tolist()
    bins: list[list[CalibrationBin]] = [[] for _ in ranking.sizes]
    for position in np.flatnonzero(rows).tolist():
        tenth, group = divmod(position, len(bins))
        bins[group].append(
            CalibrationBin(
                start=tenth / _BINS,
                end=(tenth + 1) / _BINS,
                rows=int(rows[position]),
                mean_score=float(means[position]),
                prevalence=Estimate.of(*prevalence[position]),
            )
        )
    return bins


def _estimates(interval: Interval) -> list[Estimate]:
    return estimates(Interval(*np.round(interval.if_defined(), _DIGITS) + 0.0))
