"""How good each group's scores are, whatever the threshold: ranking, error and calibration."""

from dataclasses import replace

import numpy as np

from paritywatch.arrays import DECIMALS, Amounts, Codes, Floats, code_type, divide
from paritywatch.fairness.report import CalibrationBin, ScoreQuality
from paritywatch.reporting.estimate import UNDEFINED, Estimate, estimates
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.contrasts import difference
from paritywatch.stats.intervals import Interval
from paritywatch.stats.proportions import ContingencyTable, clustered_proportion, modified_wilson
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.statistic import Statistic

_BINS = 10
_STARTS = np.arange(_BINS) / _BINS


def describe_scores(ranking: Ranking, probabilities: bool, confidence: float) -> list[ScoreQuality]:
    """Describe each group's scores. Only `probabilities` have a Brier score and calibration."""
    size = len(ranking.sizes)
    auc = _estimates(auc_interval(ranking, confidence))
    brier = calibration_gap = [UNDEFINED] * size
    bins: list[list[CalibrationBin]] = [[]] * size
    if probabilities:
        brier, calibration_gap = (
            _estimates(each.at(confidence)) for each in brier_and_calibration_gap(ranking)
        )
        bins = _calibration(ranking, confidence)
    return [
        ScoreQuality(auc=a, brier=b, calibration_gap=g, calibration=c)
        for a, b, g, c in zip(auc, brier, calibration_gap, bins, strict=True)
    ]


def brier_and_calibration_gap(ranking: Ranking) -> tuple[Statistic, Statistic]:
    """Estimate the Brier score, and the mean score minus the prevalence."""
    trials = ranking.per_cluster(np.ones(len(ranking.scores), np.int8))

    def mean(values: Amounts, max_n_eff: Floats | float = np.inf) -> Statistic:
        hits = ranking.per_cluster(values)
        return clustered_proportion(hits, trials, ranking.clusters, max_n_eff)

    brier = Statistic(mean(np.square(ranking.scores - ranking.labels)).at)
    prevalence = mean(ranking.labels, ranking.sizes.astype(np.float64))
    return brier, difference(mean(ranking.scores), prevalence)


def calibration_bins(ranking: Ranking) -> tuple[Codes, Floats, Statistic]:
    """Return the rows, mean score and prevalence of each bin, in the order (bin, group)."""
    groups = len(ranking.sizes)
    size = _BINS * groups
    starts = [s.start + ranking.scores[s].searchsorted(_STARTS) for s in ranking.group_slices()]
    rows = np.diff(np.concatenate([*starts, [len(ranking.scores)]]))
    bins = np.arange(size, dtype=code_type(size)).reshape(_BINS, groups).T.ravel().repeat(rows)
    clusters = None
    if ranking.subjects is not None:
        clusters = ranking.clusters.split(bins // max(groups, 1), _BINS)
    table = ContingencyTable.of(ranking.labels, bins, (2, size), ranking.weights, clusters)
    in_group = np.fmax.reduce(table.unseen_weight.reshape(_BINS, groups))
    (prevalence,) = replace(table, unseen_weight=np.tile(in_group, _BINS)).proportions(
        [((1,), (0,))]
    )
    sums = np.bincount(bins, ranking.weighted(ranking.scores), size).astype(np.float64)
    means = divide(sums, table.weights.sum(axis=0)).round(DECIMALS)
    return table.rows.sum(axis=0).astype(int), means, modified_wilson(prevalence)


def _calibration(ranking: Ranking, confidence: float) -> list[list[CalibrationBin]]:
    rows, means, measured = calibration_bins(ranking)
    prevalence = estimates(measured.at(confidence))
    bins: list[list[CalibrationBin]] = [[] for _ in ranking.sizes]
    for position in np.flatnonzero(rows).tolist():
        tenth, group = divmod(position, len(bins))
        bins[group].append(
            CalibrationBin(
                start=tenth / _BINS,
                end=(tenth + 1) / _BINS,
                rows=int(rows[position]),
                mean_score=float(means[position]),
                prevalence=prevalence[position],
            )
        )
    return bins


def _estimates(interval: Interval) -> list[Estimate]:
    return estimates(Interval(*np.round(interval.if_defined(), DECIMALS) + 0.0))
