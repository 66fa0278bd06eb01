"""This module finds the best of a group's cuts whose rates lie within limits.

With the cuts in order of rate, those within the limits are contiguous, so the best is a range
maximum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from paritywatch.arrays import Floats, Rows
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.constraint import Constraint
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

RateLimits = list[tuple[Floats, Floats]]


@dataclass(frozen=True)
class FeasibleCuts:
    """The cut points that a group may take, sorted by rate."""

    cuts: Rows
    objective: Floats
    rates: list[Floats]
    spent: Floats
    """This is how much of the budget each cut uses, which is 0 without a budget."""

    @classmethod
    def of(cls, sweeps: Sequence[ThresholdSweep], group: int, goal: Constraint) -> Self:
        """List a group's cuts. The reference's count the groups that are tied to it too."""
        own = sweeps[group]
        rates = goal.rates(own.counts)
        feasible = goal.is_feasible(own, own.counts) & np.isfinite(sum(rates))
        if goal.budget:
            feasible &= own.spent <= goal.budget.allowed(sweeps)
        cuts = np.flatnonzero(feasible)
        if RATES[CRITERIA[goal.criterion].rates[0]].selects_more != "lower":
            cuts = cuts[::-1]
        cuts = cuts[np.lexsort([rate[cuts] for rate in rates])]
        objective, spent = goal.objective(own, cuts), goal.spent(own, cuts)
        if group == goal.reference and goal.tied:
            thresholds = own.thresholds_for(cuts)
            for tied in (sweeps[each] for each in goal.tied):
                objective = objective + goal.objective(tied, tied.at(thresholds))
                spent = spent + goal.spent(tied, tied.at(thresholds))
        return cls(cuts, objective, [rate[cuts] for rate in rates], spent)

    @cached_property
    def ordered(self) -> bool:
        """Tell whether the cuts within any limits are contiguous."""
        rising = [*self.rates, -self.spent if self._spends_less else self.spent]
        return all((each[1:] >= each[:-1]).all() for each in rising)

    @property
    def _spends_less(self) -> bool:
        return bool(self.spent[-1] < self.spent[0])

    def subsampled(self, most: int) -> Self:
        """Keep at most so many cuts, evenly spaced."""
        keep = np.sort(np.argsort(self.cuts)[:: max(1, -(-len(self.cuts) // most))])
        kept = {name: getattr(self, name)[keep] for name in ("cuts", "objective", "spent")}
        return replace(self, rates=[rate[keep] for rate in self.rates], **kept)

    def objective_within(self, limits: RateLimits, left: Floats) -> Floats:
        """Return a row for each entry of the limits, with each cut's objective or −∞ outside."""
        inside = self.spent <= left[:, None]
        for rate, (low, high) in zip(self.rates, limits, strict=True):
            inside &= (low[:, None] <= rate) & (rate <= high[:, None])
        return np.where(inside, self.objective, -np.inf)

    def best_within(self, limits: RateLimits, left: Floats) -> Floats:
        """Return the best objective for each entry of the limits and of the budget `left`."""
        if not self.ordered:
            return np.asarray(self.objective_within(limits, left).max(axis=1))
        pairs = list(zip(self.rates, limits, strict=True))
        starts = [np.searchsorted(rate, low, "left") for rate, (low, _) in pairs]
        ends = [np.searchsorted(rate, high, "right") for rate, (_, high) in pairs]
        if self._spends_less:
            starts.append(np.searchsorted(-self.spent, -left, "left"))
        elif self.spent[-1] > left.min():
            ends.append(np.searchsorted(self.spent, left, "right"))
        return _range_maxima(self.objective, np.max(starts, axis=0), np.min(ends, axis=0))


def _range_maxima(values: Floats, starts: Rows, ends: Rows) -> Floats:
    """Return the maximum of `values[start:end]` for each range, or −∞ if it is empty.

    This builds a sparse table one level at a time: two windows of 2^level entries cover a range.
    """
    maxima = np.full(len(starts), -np.inf)
    levels = np.frexp(np.maximum(ends - starts, 0))[1] - 1
    for level in range(levels.max() + 1):
        width = 1 << level
        due = np.flatnonzero(levels == level)
        maxima[due] = np.maximum(values[starts[due]], values[ends[due] - width])
        values = np.maximum(values[:-width], values[width:])
    return maxima
