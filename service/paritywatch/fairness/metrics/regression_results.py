"""Each group's errors, and its outcomes against the score, for a regression's report."""

from dataclasses import replace

import numpy as np

from paritywatch.arrays import divide, sums_by
from paritywatch.fairness.metrics.means import GroupMeans
from paritywatch.fairness.regression_report import Errors, OutcomeBin, OutcomeProfile
from paritywatch.fairness.spec import AuditSpec
from paritywatch.reporting.estimate import estimates
from paritywatch.stats.skewed_means import SkewedMean
from paritywatch.stats.stratified import quantile_bins

_MOST_BINS = 10
_FEWEST_BINS = 3
_ROWS_IN_A_BIN = 30


def describe_errors(means: GroupMeans | None, confidence: float) -> list[Errors] | None:
    """Describe each group's errors, if there are predictions in the outcome's units."""
    if means is None or means.rows.predictions is None:
        return None
    signed, absolute = means.statistic("mean_error"), means.statistic("mean_absolute_error")
    columns = (signed, absolute, means.root_mean_squared_error())
    return [
        Errors(mean_error=first, mean_absolute_error=second, root_mean_squared_error=third)
        for first, second, third in zip(
            *(estimates(each.at(confidence)) for each in columns), strict=True
        )
    ]


def describe_outcomes(means: GroupMeans | None, spec: AuditSpec) -> list[OutcomeProfile] | None:
    """Describe each group's outcomes, if they are numbers."""
    if means is None:
        return None
    overall = estimates(means.statistic("mean_outcome_at_equal_score").at(spec.confidence))
    return [
        OutcomeProfile(mean=mean, by_score=bins)
        for mean, bins in zip(overall, _by_score(means, spec), strict=True)
    ]


def _by_score(means: GroupMeans, spec: AuditSpec) -> list[list[OutcomeBin]]:
    rows = means.rows.labeled()
    found: list[list[OutcomeBin]] = [[] for _ in range(rows.size)]
    if rows.scores is None or rows.outcomes is None or not len(rows.scores):
        return found
    scores = -rows.scores if spec.lower_is_positive else rows.scores
    count = int(np.clip(len(scores) // _ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS))
    cells = rows.groups.astype(np.intp) * count + quantile_bins(scores, count)
    cells[rows.groups < 0] = -1
    size = rows.size * count
    partition = replace(rows.partition, names=[""] * size, codes=cells)
    lowest = 0 if means.quantities.never_negative else -np.inf
    statistic = SkewedMean.of(partition, rows.outcomes).statistic(lowest)
    outcomes = estimates(statistic.at(spec.confidence))
    weights = np.ones(len(scores)) if partition.weights is None else partition.weights
    centers = divide(sums_by(cells, weights * scores, size), sums_by(cells, weights, size))
    sizes = partition.rows_among(cells >= 0)
    for cell in np.flatnonzero(sizes).tolist():
        found[cell // count].append(
            OutcomeBin(
                rows=int(sizes[cell]), mean_score=float(centers[cell]), mean_outcome=outcomes[cell]
            )
        )
    return found
