"""A rate of two groups, compared within strata or at equal score."""

import numpy as np

from paritywatch.arrays import Codes, Mask, renumber
from paritywatch.fairness.metrics.counts import CELLS
from paritywatch.fairness.metrics.grouped_rows import GroupedRows
from paritywatch.fairness.metrics.rate_intervals import from_proportions
from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName, proportions_in
from paritywatch.stats.auc import stratified_auc
from paritywatch.stats.contrasts import Contrast, contrast
from paritywatch.stats.proportions import Cells, ContingencyTable
from paritywatch.stats.sorted_values import SortedValues
from paritywatch.stats.stratified import StratifiedPair

_MOST_BINS = 100
_FEWEST_BINS = 5
_ROWS_IN_A_BIN = 10


class AdjustedPair:
    """The rows of two groups, numbered 0 and 1, whose rates are standardized to the same strata."""

    def __init__(self, rows: GroupedRows, strata: Codes) -> None:
        self.rows, self.strata = rows, strata
        self._standardized: dict[Cells, tuple[StratifiedPair, ContingencyTable]] = {}

    def contrast(self, name: RateName) -> Contrast:
        """Compare the first group's adjusted rate with the second's."""
        rows, formula, correlation = self.rows, RATES[name].formula, 0.0
        if name == "auc":
            statistic = stratified_auc(rows.ranking(), rows.groups, self.strata)
        else:
            proportions = {
                each: self._standardize(each)[1].proportions([each.cells])[0]
                for each in proportions_in(formula)
            }
            (statistic,) = from_proportions([formula], proportions)
        if isinstance(formula, Proportion):
            hits = _among(formula.cells[0])[rows.cells]
            correlation = self._standardize(formula)[0].correlation(hits, rows.clusters)
        return contrast(statistic.undefined_in(rows.unknown(formula)), 1, correlation)

    def _standardize(self, proportion: Proportion) -> tuple[StratifiedPair, ContingencyTable]:
        """Standardize a proportion's denominator, which several proportions may share."""
        cells, rows = proportion.denominator, self.rows
        if cells not in self._standardized:
            members, weights = _among(cells)[rows.cells], rows.weights_in(proportion)
            pair = StratifiedPair.of(rows.groups, self.strata, members, weights)
            self._standardized[cells] = pair, rows.tabulate(pair.weights)
        return self._standardized[cells]


def at_equal_score(rows: GroupedRows, scores: SortedValues | None = None) -> Codes:
    """Return strata of nearly equal score, within the rows' own strata if they have any.

    Their sorted `scores` save a sort.
    """
    if rows.scores is None or not len(rows.scores):
        return np.zeros(len(rows.cells), np.int8)
    own = 1 if rows.strata is None else np.count_nonzero(np.bincount(rows.strata))
    count = int(np.clip(len(rows.scores) // (_ROWS_IN_A_BIN * own), _FEWEST_BINS, _MOST_BINS))
    bins = (scores or SortedValues.of(rows.scores)).quantile_bins(count)
    return bins if rows.strata is None else renumber(rows.strata.astype(np.intp) * count + bins)


def _among(cells: Cells) -> Mask:
    """Mark these positions in `Counts`."""
    return np.isin(np.arange(CELLS), cells)
