"""How good each group's scores are, whatever the threshold: ranking, calibration and benefit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import DECIMALS, Amounts, Floats
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.score_report import CalibrationBin, DecisionCurvePoint, ScoreQuality
from paritywatch.inputs.numbers import are_probabilities
from paritywatch.reporting.estimate import UNDEFINED, Estimate, estimates
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.calibration_bins import calibration_bins, quantile_edges
from paritywatch.stats.contrasts import difference, simple_correlation
from paritywatch.stats.intervals import Interval
from paritywatch.stats.logistic_calibration import intercept_and_slope
from paritywatch.stats.net_benefit import net_benefits, round_thresholds
from paritywatch.stats.proportions import clustered_proportion, simple_proportion
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.statistic import Statistic

_UNKNOWN = ScoreQuality(
    auc=UNDEFINED,
    brier=UNDEFINED,
    calibration_gap=UNDEFINED,
    calibration=[],
    calibration_intercept=UNDEFINED,
    calibration_slope=UNDEFINED,
    decision_curve=[],
)
_BINS = 10
_BETWEEN_0_AND_1 = np.array([np.nextafter(0, 1), 1])


@dataclass(frozen=True)
class ProbabilityGrid:
    """Where probabilities are cut, which is the same for every group of a report."""

    bin_edges: Floats
    """The lowest score of each calibration bin but the first."""
    thresholds: Floats
    """Where the decision curves are measured."""

    @classmethod
    def of(cls, everyone: Ranking, in_use: float | None) -> Self:
        """Choose the cuts from the ranking of all labeled rows and the threshold `in_use`."""
        labels, weights = everyone.labels, everyone.weights
        prevalence = np.average(labels, weights=weights).round(DECIMALS) if len(labels) else 0
        return cls(quantile_edges(everyone.scores, _BINS), round_thresholds(prevalence, in_use))


def score_qualities(
    inputs: AuditInputs, measured: Sequence[Measurements]
) -> list[list[ScoreQuality] | None]:
    """Describe the scores in the groups of each of `measured`, of which the first is all rows."""
    if inputs.scores is None or inputs.labels is None or inputs.quantities is not None:
        return [None] * len(measured)
    whole, grid = measured[0].whole.rows.ranking(inputs.sorted_scores), None
    if are_probabilities(inputs.scores) and not inputs.spec.lower_is_positive:
        grid = ProbabilityGrid.of(whole, inputs.threshold)
    described: list[list[ScoreQuality] | None] = []
    for each in measured:
        # This is a copy, so that `whole` does not keep what its description caches.
        rows, ranking = each.whole.rows, replace(whole)
        if each is not measured[0]:
            ranking = (rows.ranking(inputs.sorted_scores) if rows.correction else whole).divided(
                rows.groups, rows.size
            )
        qualities = describe_scores(ranking, grid, inputs.spec.confidence)
        unknown = rows.unknown(RATES["auc"].formula)
        described.append([_UNKNOWN if u else q for q, u in zip(qualities, unknown, strict=True)])
    return described


def describe_scores(
    ranking: Ranking, grid: ProbabilityGrid | None, confidence: float
) -> list[ScoreQuality]:
    """Describe each group's scores. Without a `grid` they are no probabilities, and have an AUC."""
    aucs = rounded_estimates(auc_interval(ranking, confidence))
    if grid is None:
        return [_UNKNOWN.model_copy(update={"auc": auc}) for auc in aucs]
    brier, gap = (
        rounded_estimates(each.at(confidence)) for each in brier_and_calibration_gap(ranking)
    )
    intercept, slope = map(rounded_estimates, intercept_and_slope(ranking, confidence))
    extreme = (ranking.sizes - ranking.count_between(_BETWEEN_0_AND_1)[:, 1]).tolist()
    bins = _calibration(ranking, grid.bin_edges, confidence)
    curves = _decision_curves(ranking, grid.thresholds, confidence)
    return [
        ScoreQuality(
            auc=auc,
            brier=brier[group],
            calibration_gap=gap[group],
            calibration=bins[group],
            calibration_intercept=intercept[group],
            calibration_slope=slope[group],
            rows_scored_0_or_1=extreme[group],
            decision_curve=curves[group],
        )
        for group, auc in enumerate(aucs)
    ]


def brier_and_calibration_gap(ranking: Ranking) -> tuple[Statistic, Statistic]:
    """Estimate the Brier score, and the mean score minus the prevalence."""
    scores, labels, rows = ranking.scores, ranking.labels, ranking.sizes.astype(np.float64)
    if ranking.is_simple_sample:
        pairs = [(scores[each], labels[each]) for each in ranking.group_slices()]
        brier = simple_proportion(np.square(score - label) for score, label in pairs)
        means = (
            simple_proportion(s for s, _ in pairs),
            simple_proportion((y for _, y in pairs), rows),
        )
        return brier, difference(*means, simple_correlation(pairs))
    trials = ranking.label_weights.sum(axis=0)

    def mean(hits: Amounts, max_n_eff: Floats | float = np.inf) -> Statistic:
        return clustered_proportion(hits, trials, ranking.clusters, max_n_eff)

    brier = Statistic(mean(ranking.per_cluster(np.square(scores - labels))).at)
    prevalence = mean(ranking.label_weights[1], rows)
    return brier, difference(mean(ranking.per_cluster(scores)), prevalence)


def rounded_estimates(interval: Interval) -> list[Estimate]:
    """Make an estimate of each entry, in row-major order, without its floating-point error."""
    rounded = np.round(interval.if_defined(), DECIMALS) + 0.0
    return estimates(Interval(*(end.ravel() for end in rounded)))


def _calibration(ranking: Ranking, edges: Floats, confidence: float) -> list[list[CalibrationBin]]:
    rows, means, measured = calibration_bins(ranking, edges)
    prevalence, bounds = estimates(measured.at(confidence)), [0, *edges.tolist(), 1]
    bins: list[list[CalibrationBin]] = [[] for _ in ranking.sizes]
    for position in np.flatnonzero(rows).tolist():
        index, group = divmod(position, len(bins))
        bins[group].append(
            CalibrationBin(
                start=bounds[index],
                end=bounds[index + 1],
                rows=int(rows[position]),
                mean_score=float(means[position]),
                prevalence=prevalence[position],
            )
        )
    return bins


def _decision_curves(
    ranking: Ranking, thresholds: Floats, confidence: float
) -> list[list[DecisionCurvePoint]]:
    own, treat_all = map(rounded_estimates, net_benefits(ranking, thresholds, confidence))
    size = len(ranking.sizes)
    return [
        [
            DecisionCurvePoint(threshold=threshold, net_benefit=benefit, treat_all=of_all)
            for threshold, benefit, of_all in zip(
                thresholds.tolist(), own[group::size], treat_all[group::size], strict=True
            )
            if rows
        ]
        for group, rows in enumerate(ranking.sizes)
    ]
