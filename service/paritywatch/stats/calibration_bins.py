"""The prevalence among rows of similar score, which a calibration plot shows."""

from dataclasses import replace

import numpy as np

from paritywatch.arrays import DECIMALS, Codes, Floats, cross_tabulate, divide
from paritywatch.stats.proportions import ContingencyTable, modified_wilson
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
    if ranking.subjects is not None:
        clusters = ranking.clusters.split(ranking.bins(edges), count)
        shape = 2, len(clusters.group)
        weights = cross_tabulate(ranking.labels, clusters.of_row, shape, ranking.weights)
        table = replace(table, clusters=clusters, cluster_weights=weights)
    in_group = np.fmax.reduce(table.unseen_weight.reshape(count, groups))
    (prevalence,) = replace(table, unseen_weight=np.tile(in_group, count)).proportions(
        [((1,), (0,))]
    )
    sums = ranking.sum_between(edges, ranking.weighted(ranking.scores)).T.ravel()
    means = divide(sums, table.weights.sum(axis=0)).round(DECIMALS)
    return table.rows.sum(axis=0).astype(int), means, modified_wilson(prevalence)
