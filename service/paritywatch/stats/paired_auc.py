"""The difference between the AUCs of two scores on the same rows."""

from dataclasses import replace

import numpy as np

from paritywatch.arrays import Floats, divide
from paritywatch.stats import intervals
from paritywatch.stats.auc import auc_interval, placements
from paritywatch.stats.intervals import Interval
from paritywatch.stats.jackknife import ZERO_VARIANCE, Jackknife
from paritywatch.stats.ranking import Ranking

_SHRINKAGE = 1
"""A correlation that rests on k subjects is multiplied by k / (k + this), since two scores that
agree on a few subjects may yet differ on the next."""


def paired_aucs(
    first: Ranking, second: Ranking, confidence: float
) -> tuple[Interval, Interval, Interval]:
    """Estimate each group's AUC under either ranking, and the second minus the first.

    The two intervals are combined by MOVER with DeLong's correlation or, with subjects,
    Obuchowski's. In a large sample that is their interval; in a small one it keeps each AUC's skew.
    """
    # A copy of the first ranking does not leave its cached clusters in memory.
    before, after = auc_interval(replace(first), confidence), auc_interval(second, confidence)
    by_row = np.empty(int(first.rows.max(initial=0)) + 1)
    by_row[first.rows] = placements(first)
    a = _standardized_influence(second, by_row[second.rows], before.value)
    del by_row
    b = _standardized_influence(second, placements(second), after.value)
    return before, after, intervals.difference(after, before, second.clusters.total(a * b))


def _standardized_influence(ranking: Ranking, placed: Floats, auc: Floats) -> Floats:
    """Return each cluster's influence on the AUC, scaled so that products sum to a correlation."""
    clusters = ranking.clusters
    influence = np.zeros(len(clusters.group))
    for hits, trials in zip(ranking.per_label(placed), ranking.label_weights, strict=True):
        influence += Jackknife.of(auc, hits, trials, clusters, np.float64).influence
    squares = np.square(influence)
    variance = clusters.total(squares)
    subjects = divide(variance**2, clusters.total(np.square(squares)))
    scale = np.sqrt(divide(subjects / (subjects + _SHRINKAGE), variance))
    return influence * clusters.spread(np.where(variance > ZERO_VARIANCE, scale, 0))
