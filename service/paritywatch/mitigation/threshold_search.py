"""The most accurate per-group thresholds that meet a criterion.

Every limit ties one group to the reference, so once the reference's cut is chosen the other groups
are independent. With a group's cuts in order of rate, those within the limits form one stretch,
whose best is a range maximum. All combinations are thus covered in O(n log n).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Floats
from paritywatch.mitigation.constraint import Constraint, Fit, nearest
from paritywatch.mitigation.rules import unchanged
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

MOST_UNORDERED_CUTS = 1000
"""Precision and negative predictive value share no order, so every pair of cuts is compared.
A group with more cuts than this is thinned to it, and the search is no longer exact."""

Limits = list[tuple[Floats, Floats]]


@dataclass(frozen=True)
class _Choices:
    """The cuts that a group may take, in order of rate."""

    cuts: NDArray[np.intp]
    merit: Floats
    rates: list[Floats]

    @classmethod
    def of(cls, group: ThresholdSweep, goal: Constraint) -> Self:
        rates = goal.rates(group.counts)
        cuts = np.flatnonzero(goal.admits(group, group.counts) & np.isfinite(sum(rates)))[::-1]
        cuts = cuts[np.lexsort([rate[cuts] for rate in rates])]
        return cls(cuts, group.merit[cuts], [rate[cuts] for rate in rates])

    @cached_property
    def ordered(self) -> bool:
        return all((rate[1:] >= rate[:-1]).all() for rate in self.rates)

    def thinned(self) -> Self:
        step = max(1, -(-len(self.cuts) // MOST_UNORDERED_CUTS))
        keep = np.argsort(self.cuts)[::step]
        return type(self)(self.cuts[keep], self.merit[keep], [rate[keep] for rate in self.rates])

    def merit_within(self, limits: Limits) -> Floats:
        """A row for each entry of the limits: the merit of each cut, or −∞ outside them."""
        inside = [
            (low[:, None] <= rate) & (rate <= high[:, None])
            for rate, (low, high) in zip(self.rates, limits, strict=True)
        ]
        return np.where(np.logical_and.reduce(inside), self.merit, -np.inf)

    def best_within(self, limits: Limits) -> Floats:
        if not self.ordered:
            return np.asarray(self.merit_within(limits).max(axis=1))
        pairs = list(zip(self.rates, limits, strict=True))
        starts = np.max([np.searchsorted(rate, low, "left") for rate, (low, _) in pairs], axis=0)
        ends = np.min([np.searchsorted(rate, high, "right") for rate, (_, high) in pairs], axis=0)
        return _range_maxima(self.merit, starts, ends)


def search_group_thresholds(cuts: Sequence[ThresholdSweep], goal: Constraint) -> Fit:
    """Groups that cannot be fitted keep the model's threshold."""
    rule = unchanged(len(cuts), cuts[0].threshold)
    choices = {group: _Choices.of(cuts[group], goal) for group in goal.movable(cuts)}
    choices = {group: choice for group, choice in choices.items() if len(choice.cuts)}
    if goal.reference not in choices or len(choices) < 2:
        return Fit(rule, on_target=False, exact=True)
    exact = all(choice.ordered for choice in choices.values())
    if not exact:
        exact = all(len(choice.cuts) <= MOST_UNORDERED_CUTS for choice in choices.values())
        choices = {group: choice.thinned() for group, choice in choices.items()}
    reference, followers = choices[goal.reference], goal.followers(cuts)
    steering = [c for g, c in choices.items() if g != goal.reference and g not in followers]

    def best_reference(widening: float) -> int | None:
        limits = [goal.limits(rate, widening) for rate in reference.rates]
        return _best(sum((other.best_within(limits) for other in steering), reference.merit))

    if (anchor := nearest(best_reference)) is None:
        return Fit(rule, on_target=False, exact=exact)

    def best_beside_it(choice: _Choices, widening: float) -> int | None:
        limits = [goal.limits(rate[[anchor]], widening) for rate in reference.rates]
        return _best(choice.merit_within(limits)[0])

    for group, choice in choices.items():
        pick = anchor if choice is reference else nearest(partial(best_beside_it, choice))
        if pick is not None:
            rule.thresholds[group] = cuts[group].threshold_for(int(choice.cuts[pick]))
    return Fit(rule, goal.is_met(cuts, rule), exact)


def _best(merit: Floats) -> int | None:
    best = int(merit.argmax())
    return None if merit[best] == -np.inf else best


def _range_maxima(values: Floats, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Floats:
    """The greatest of `values[start:end]` for each range, or −∞ if it is empty.

    A sparse table, one level at a time: two windows of 2^level entries cover each range.
    """
    maxima = np.full(len(starts), -np.inf)
    levels = np.frexp(np.maximum(ends - starts, 0))[1] - 1
    for level in range(levels.max() + 1):
        width = 1 << level
        due = np.flatnonzero(levels == level)
        maxima[due] = np.maximum(values[starts[due]], values[ends[due] - width])
        values = np.maximum(values[:-width], values[width:])
    return maxima
