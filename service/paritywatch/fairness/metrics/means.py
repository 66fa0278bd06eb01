"""A regression's measures in the groups of one attribute. Each is the mean of a per-row value."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from paritywatch.arrays import Floats, Rows, divide
from paritywatch.fairness.metrics.adjustment import at_equal_score
from paritywatch.fairness.metrics.grouped_rows import GroupedRows
from paritywatch.fairness.metrics.pairs import ListsAt, PairAt, as_lists, pair_estimates
from paritywatch.fairness.metrics.rates import RATES, Mean, RateName
from paritywatch.fairness.quantities import Quantities
from paritywatch.stats.contrasts import contrast
from paritywatch.stats.intervals import Interval
from paritywatch.stats.skewed_means import SkewedMean
from paritywatch.stats.statistic import Statistic
from paritywatch.stats.stratified_means import at_bin_centers, stratified_means

_WIDEST_LOG_MARGIN = 3


class GroupMeans:
    """The groups' errors and outcomes, which are compared as `OneVsRestRates` compares rates."""

    def __init__(self, rows: GroupedRows, quantities: Quantities) -> None:
        """`quantities` are those of the whole audit, even where `rows` are only some."""
        self.rows, self.quantities = replace(rows, only_label=None), quantities
        self._means: dict[RateName, SkewedMean] = {}
        self._unadjusted: dict[tuple[RateName, int], ListsAt] = {}

    def mean(self, rate: RateName) -> SkewedMean:
        """Estimate a measure in each group, with no adjustment for strata or score."""
        if rate not in self._means:
            self._means[rate] = SkewedMean.of(self.rows.partition, row_values(rate, self.rows))
        return self._means[rate]

    def statistic(self, rate: RateName) -> Statistic:
        """Give `mean` its interval."""
        return self._bounded(self.mean(rate), rate, self.rows)

    def root_mean_squared_error(self) -> Statistic:
        """Estimate the root of each group's mean squared error."""
        squares = SkewedMean.of(self.rows.partition, row_values("mean_error", self.rows) ** 2)
        statistic = self._bounded(squares, "mean_absolute_error", self.rows)
        return statistic.transformed(_root)

    @cached_property
    def labeled_subjects(self) -> Floats:
        """The number of subjects with an outcome in each group."""
        return self.mean("mean_outcome_at_equal_score").jackknife.subjects

    @cached_property
    def skewness(self) -> Floats:
        """The skewness of each group's mean absolute error or, without predictions, its outcome."""
        predicted = self.rows.predictions is not None
        mean = self.mean("mean_absolute_error" if predicted else "mean_outcome_at_equal_score")
        return np.asarray(np.abs(mean.skewness).max(axis=0))

    def has_ratio(self, rate: RateName) -> bool:
        """Tell whether a measure is never negative, so that its ratio has a meaning."""
        if RATES[rate].at_equal_score:
            return self.quantities.never_negative
        return RATES[rate].bounds[0] == 0

    def without_strata(self, rows: Rows | None = None) -> "GroupMeans":
        """Return the same measures with no adjustment for strata, in all rows or in only some."""
        kept = self.rows if rows is None else self.rows.take(rows)
        return GroupMeans(replace(kept, strata=None), self.quantities)

    def compare(self, rate: RateName, group: int, other: int) -> PairAt:
        """Compare two groups on a measure, within the strata if there are any."""
        if RATES[rate].at_equal_score or self.rows.strata is not None:
            adjusted = self._adjusted(rate, self.rows.pair(group, other))
            return partial(pair_estimates, as_lists(contrast(adjusted, 1)), 0, 1)
        if (rate, other) not in self._unadjusted:
            self._unadjusted[rate, other] = as_lists(contrast(self.statistic(rate), other))
        return partial(pair_estimates, self._unadjusted[rate, other], group, other)

    def _adjusted(self, rate: RateName, pair: GroupedRows) -> Statistic:
        rows = pair.labeled()
        values, strata = row_values(rate, rows), rows.strata
        if RATES[rate].at_equal_score or strata is None:
            strata = at_equal_score(rows)
            if rows.scores is not None and len(values):
                values = at_bin_centers(rows.partition, values, rows.scores, strata)
        return self._bounded(stratified_means(rows.partition, values, strata), rate, pair)

    def _bounded(self, mean: SkewedMean, rate: RateName, rows: GroupedRows) -> Statistic:
        statistic = mean.statistic(0 if self.has_ratio(rate) else -np.inf)
        return statistic.undefined_in(rows.unknown(RATES[rate].formula))


def row_values(rate: RateName, rows: GroupedRows) -> Floats:
    """Return the values that a regression's measure is the mean of, with NaN where unlabeled."""
    formula = RATES[rate].formula
    if not isinstance(formula, Mean) or rows.outcomes is None:
        raise ValueError(f"The {RATES[rate].words} is no mean of a regression's rows.")
    return formula.values(rows.outcomes, rows.predictions)


def _root(squares: Interval) -> Interval:
    """Take the root of a mean square, whose upper margin is first moved to the log scale.

    Squares are far more skewed than a sample shows, since it mostly lacks their largest.
    """
    value, low, high = squares
    stretched = value * np.exp(np.minimum(divide(high - value, value), _WIDEST_LOG_MARGIN))
    return Interval(*np.sqrt([value, low, np.fmax(high, stretched)]))
