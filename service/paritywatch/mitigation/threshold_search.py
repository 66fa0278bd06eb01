"""This module finds the most accurate per-group thresholds that meet a criterion.

Every limit ties one group to the reference, so once the reference's cut is chosen the other groups
are independent. With a group's cuts in order of rate, those within the limits are contiguous,
so the best is a range maximum. All combinations are thus covered in O(n log n).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from paritywatch.arrays import Floats, Rows
from paritywatch.mitigation.constraint import Constraint, Fit, relax_until_feasible
from paritywatch.mitigation.rules import unchanged
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

MAX_UNORDERED_CUTS = 1000
"""Precision and negative predictive value share no order, so every pair of cuts is compared.
A group with more cuts than this is subsampled, and the search is no longer exact."""

RateLimits = list[tuple[Floats, Floats]]


@dataclass(frozen=True)
class _FeasibleCuts:
    """The cut points that a group may take, sorted by rate."""

    cuts: Rows
    objective: Floats
    rates: list[Floats]

    @classmethod
    def of(cls, group: ThresholdSweep, goal: Constraint) -> Self:
        rates = goal.rates(group.counts)
        cuts = np.flatnonzero(goal.is_feasible(group, group.counts) & np.isfinite(sum(rates)))[::-1]
        cuts = cuts[np.lexsort([rate[cuts] for rate in rates])]
        return cls(cuts, group.objective[cuts], [rate[cuts] for rate in rates])

    @cached_property
    def ordered(self) -> bool:
        return all((rate[1:] >= rate[:-1]).all() for rate in self.rates)

    def subsampled(self) -> Self:
        step = max(1, -(-len(self.cuts) // MAX_UNORDERED_CUTS))
        keep = np.argsort(self.cuts)[::step]
        return type(self)(self.cuts[keep], self.objective[keep], [r[keep] for r in self.rates])

    def objective_within(self, limits: RateLimits) -> Floats:
        """Return a row for each entry of the limits, with each cut's objective or −∞ outside."""
        inside = [
            (low[:, None] <= rate) & (rate <= high[:, None])
            for rate, (low, high) in zip(self.rates, limits, strict=True)
        ]
        return np.where(np.logical_and.reduce(inside), self.objective, -np.inf)

    def best_within(self, limits: RateLimits) -> Floats:
        if not self.ordered:
            return np.asarray(self.objective_within(limits).max(axis=1))
        pairs = list(zip(self.rates, limits, strict=True))
        starts = np.max([np.searchsorted(rate, low, "left") for rate, (low, _) in pairs], axis=0)
        ends = np.min([np.searchsorted(rate, high, "right") for rate, (_, high) in pairs], axis=0)
        return _range_maxima(self.objective, starts, ends)


def search_group_thresholds(cuts: Sequence[ThresholdSweep], goal: Constraint) -> Fit:
    """Find the most accurate thresholds that meet the constraint, or else the nearest.

    A group that cannot be fitted keeps the model's threshold.

    Args:
        cuts: Each group's threshold sweep, as `cut_scores` returns them.
        goal: The constraint to meet.

    Example:
        >>> sweeps = cut_scores(scores, labels, codes, groups=2)
        >>> fit = search_group_thresholds(sweeps, Constraint("equal_opportunity", reference=0))
        >>> decisions = fit.rule.decide(scores, codes)
    """
    rule = unchanged(len(cuts), cuts[0].threshold)
    choices = {group: _FeasibleCuts.of(cuts[group], goal) for group in goal.fittable_groups(cuts)}
    choices = {group: choice for group, choice in choices.items() if len(choice.cuts)}
    if goal.reference not in choices or len(choices) < 2:
        return Fit(rule, on_target=False, exact=True)
    exact = all(choice.ordered for choice in choices.values())
    if not exact:
        exact = all(len(choice.cuts) <= MAX_UNORDERED_CUTS for choice in choices.values())
        choices = {group: choice.subsampled() for group, choice in choices.items()}
    reference, small_groups = choices[goal.reference], goal.small_groups(cuts)
    large = [c for g, c in choices.items() if g != goal.reference and g not in small_groups]

    def best_reference(relaxation: float) -> int | None:
        limits = [goal.limits(rate, relaxation) for rate in reference.rates]
        return _best(sum((other.best_within(limits) for other in large), reference.objective))

    if (anchor := relax_until_feasible(best_reference)) is None:
        return Fit(rule, on_target=False, exact=exact)

    def best_given_reference(choice: _FeasibleCuts, relaxation: float) -> int | None:
        limits = [goal.limits(rate[[anchor]], relaxation) for rate in reference.rates]
        return _best(choice.objective_within(limits)[0])

    for group, choice in choices.items():
        search = partial(best_given_reference, choice)
        pick = anchor if choice is reference else relax_until_feasible(search)
        if pick is not None:
            rule.thresholds[group] = cuts[group].threshold_for(int(choice.cuts[pick]))
    return Fit(rule, goal.is_met(cuts, rule), exact)


def _best(objective: Floats) -> int | None:
    best = int(objective.argmax())
    return None if objective[best] == -np.inf else best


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
