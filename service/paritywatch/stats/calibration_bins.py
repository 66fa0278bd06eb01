"""The prevalence among rows of similar score, which a calibration plot shows."""

from dataclasses import replace

import numpy as np

from paritywatch.arrays import DECIMALS, Codes, Floats, divide
from paritywatch.stats.jackknife import Jackknife
from paritywatch.stats.proportions import ContingencyTable, modified_wilson, wilson_over_subjects
from paritywatch.stats.ranking import Ranking
from paritywatch.stats.statistic import Statistic


def quantile_edges(scores: Floats, bins: int) -> Floats:
    """Return where each bin but the first starts, for ascending scores in bins of equal size.

    A cut among tied scores moves to the nearer end of the tie, so there may be fewer bins.
    """
    if not len(scores):
        return scores
    cuts = np.arange(1, bins) * len(scores) / bins
    tied = scores[cuts.astype(np.intp)]
    first, after = scores.searchsorted(tied), scores.searchsorted(tied, "right")
    starts = np.unique(np.where(cuts <= (first + after) / 2, first, after))
    return np.asarray(scores[starts[(starts > 0) & (starts < len(scores))]])


def calibration_bins(ranking: Ranking, edges: Floats) -> tuple[Codes, Floats, Statistic]:
    """Return the rows, mean score and prevalence of each bin, in the order (bin, group).

    Each of the `edges` is the lowest score of a bin, and one more bin lies below them.
    """
    count, groups = len(edges) + 1, len(ranking.sizes)
    size = count * groups
    table = ContingencyTable.of_sums(*ranking.tabulate(edges).swapaxes(1, 2).reshape(3, 2, size))
    in_group = np.fmax.reduce(table.unseen_weight.reshape(count, groups))
    (prevalence,) = replace(table, unseen_weight=np.tile(in_group, count)).proportions(
        [((1,), (0,))]
    )
    weights = table.weights.sum(axis=0)
    if ranking.subjects is not None and prevalence.n_eff is not None:
        value = divide(table.weights[1], weights)
        each_bin = zip(value.reshape(count, groups), ranking.per_label_between(edges), strict=True)
        stacked = Jackknife.stack(
            Jackknife.of(share, positive, positive + negative, ranking.clusters)
            for share, (negative, positive) in each_bin
        )
        jackknife = Jackknife(*map(np.ravel, stacked))
        prevalence = Statistic(wilson_over_subjects(value, jackknife, prevalence.n_eff))
    sums = ranking.sum_between(edges, ranking.weighted(ranking.scores)).T.ravel()
    means = divide(sums, weights).round(DECIMALS)
    return table.rows.sum(axis=0).astype(int), means, modified_wilson(prevalence)
