"""Any per-row value, and the comparison of its mean between a subgroup and the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from paritywatch.arrays import Codes, Floats, Mask, Rows, divide, renumber, sums_by
from paritywatch.stats.contrasts import Contrast, contrast
from paritywatch.stats.far_tails import SubsetMeans
from paritywatch.stats.intervals import Interval
from paritywatch.stats.logistic import fit_logistic
from paritywatch.stats.partition import Partition
from paritywatch.stats.statistic import Statistic
from paritywatch.stats.stratified import StratifiedPair
from paritywatch.stats.stratified_means import standardize

_SIDES = ("subgroup", "rest")
_CERTAIN = 30
"""Log odds of this size stand for certainty."""


class SubgroupGap(NamedTuple):
    """A subgroup's mean against what it is compared with. Each interval has one entry."""

    own: Interval
    rest: Interval
    difference: Interval
    ratio: Interval | None
    """None if the values can be negative."""
    weights: Floats
    """Each row's weight in `own` or `rest`."""

    @property
    def is_higher(self) -> bool:
        """Whether the subgroup's mean is the higher one."""
        return bool(self.difference.value.item() > 0)


@dataclass(frozen=True, eq=False)
class RowValues:
    """A value for some of the rows, whose mean is compared."""

    rows: Rows
    """The rows that have a value. Every other array has an entry for each of them."""
    values: Floats
    worse: Literal["higher", "lower", "either"]
    """Which way a subgroup's mean is worse."""
    subjects: Codes
    """Each row's subject, numbered from 0."""
    weights: Floats
    binary: bool = False
    """Whether every value is 0 or 1."""
    lowest: float = -np.inf
    """The least that a mean can be. If that is 0, a ratio has a meaning."""
    strata: Codes | None = None
    """With these, a subgroup is compared with the rest within each stratum."""
    expected: Floats | None = None
    """With these chances of a 1, a subgroup is compared with their mean instead of the rest."""
    negligible: float = 0
    """A subgroup is worse only if it is so by more than this."""
    reweigh: Callable[[Mask], Floats | None] | None = None
    """For weights that depend on the subgroup, a function from its members among all rows to the
    weights of all rows, or to None if its mean cannot be known."""

    @cached_property
    def baseline(self) -> Floats:
        """What each row's value would be on average if no subgroup differed."""
        if self.expected is not None:
            return self.expected
        strata = np.zeros(len(self.rows), np.int8) if self.strata is None else self.strata
        sums, totals = (
            sums_by(strata, each) for each in (self.weights * self.values, self.weights)
        )
        return divide(sums, totals)[strata]

    def compare(self, members: Mask, tail: float, fewest: int) -> SubgroupGap | None:
        """Return the gap of the subgroup with these `members` of all rows, if it is surely worse.

        Each end of an interval fails with a chance of `tail`. Both sides need `fewest` subjects.
        """
        inside, weights = members[self.rows], self.weights
        if self.reweigh is not None:
            if (corrected := self.reweigh(members)) is None:
                return None
            weights = corrected[self.rows]
        sides, means = (~inside).view(np.int8), self._means
        if self.strata is not None and self.binary:
            weights = StratifiedPair.of(sides, self.strata, weights > 0, weights).weights
        elif self.strata is not None:
            pair = Partition("", _SIDES, sides, self.subjects, weights=weights)
            standardized, values = standardize(pair, self.values, self.strata)
            weights, means = np.asarray(standardized.weights), replace(means, values=values)
        codes = np.where(weights > 0, sides, -1)
        partition = Partition("", _SIDES, codes, self.subjects, weights=weights)
        if partition.clusters.sizes.min() < fewest:
            return None
        against, level = self._contrast(means, partition), 1 - 2 * tail
        own, rest = (against.own(level).take(side) for side in (0, 1))
        difference = against.difference(level).take(0)
        ratio = against.ratio(level).take(0) if self.lowest == 0 else None
        higher = self.worse != "lower" and difference.low.item() > self.negligible
        lower = self.worse != "higher" and difference.high.item() < -self.negligible
        if not (higher or lower):
            return None
        return SubgroupGap(own, rest, difference, ratio, weights)

    def given(self, members: Mask) -> Self:
        """Adjust for a subgroup, so that another stands out only by what this one leaves open."""
        inside = members[self.rows]
        if self.expected is None:
            strata = 0 if self.strata is None else self.strata.astype(np.intp)
            return replace(self, strata=renumber(2 * strata + inside.astype(np.intp)))
        log_odds, weights = logit(self.expected), self.weights[inside]
        shift = fit_logistic(
            np.ones((1, len(weights))),
            log_odds[inside],
            self.values[inside],
            weights / weights.sum(),
            np.zeros(len(weights), np.int8),
            np.zeros((1, 1)),
        ).item()
        # The fit has no maximum if the subgroup's values are all 0 or all 1.
        certain = _CERTAIN if self.values[inside].any() else -_CERTAIN
        shifted = log_odds + inside * np.nan_to_num(shift, nan=certain)
        return replace(self, expected=expit(np.clip(shifted, -_CERTAIN, _CERTAIN)))

    def _contrast(self, means: SubsetMeans, partition: Partition) -> Contrast:
        if not self.binary:
            return contrast(means.mean(partition, self.lowest), 1)
        observed = means.proportion(partition)
        if self.expected is None:
            return contrast(observed, 1)
        sums, totals = (
            partition.clusters.total(partition.by_cluster(each))
            for each in (self.expected, np.ones(len(self.rows)))
        )
        known = np.full(3, sums[0] / totals[0])

        def at(confidence: float) -> Interval:
            return Interval(*np.c_[np.array(observed.at(confidence))[:, 0], known])

        return contrast(Statistic(at), 1)

    @cached_property
    def _means(self) -> SubsetMeans:
        return SubsetMeans(self.values, self.subjects, self.weights)
