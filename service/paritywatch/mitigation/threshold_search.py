"""This module finds the per-group thresholds with the most net benefit that meet a criterion.

Every limit ties one group to the reference, so once the reference's cut is chosen the other groups
are independent, and all combinations are covered in O(n log n). A budget is one more such limit if
there is one other group. If there are several, they compete for it, and `allocate` shares it out.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.mitigation.budget import allocate
from paritywatch.mitigation.constraint import Constraint, Fit, relax_until_feasible
from paritywatch.mitigation.feasible_cuts import FeasibleCuts
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

MAX_UNORDERED_CUTS = 1000
"""Precision and negative predictive value share no order, so every pair of cuts is compared.
A group with more cuts than this is subsampled, and the search is no longer exact."""
MAX_COMPETING_CUTS = 300
"""This takes the place of `MAX_UNORDERED_CUTS` where several groups compete for a budget."""

Picks = dict[int, int]
"""This maps a group's code to a position among its feasible cuts."""


def search_group_thresholds(cuts: Sequence[ThresholdSweep], goal: Constraint) -> Fit:
    """Find the thresholds with the most net benefit that meet the constraint, or else the nearest.

    A group that cannot be fitted keeps the model's threshold. A budget is always kept.

    Args:
        cuts: Each group's threshold sweep, as `cut_scores` returns them.
        goal: The constraint to meet.

    Example:
        >>> sweeps = cut_scores(scores, labels, codes, groups=2)
        >>> fit = search_group_thresholds(sweeps, Constraint("equal_opportunity", reference=0))
        >>> decisions = fit.rule.decide(scores, codes)
    """
    return goal.fit(cuts, _search)


def _search(sweeps: Sequence[ThresholdSweep], goal: Constraint) -> Fit:
    rule = goal.starting_rule(sweeps)
    choices = {g: FeasibleCuts.of(sweeps, g, goal) for g in goal.fittable_groups(sweeps)}
    choices = {group: choice for group, choice in choices.items() if len(choice.cuts)}
    small = [group for group in goal.small_groups(sweeps) if group in choices]
    if goal.reference not in choices or len(choices) < 2:
        return Fit(rule, goal.is_met(sweeps, rule), exact=True)
    large = [group for group in choices if group != goal.reference and group not in small]
    competing = goal.budget is not None and len(large) > 1
    exact = not competing and all(choice.ordered for choice in choices.values())
    if not exact:
        most = MAX_COMPETING_CUTS if competing else MAX_UNORDERED_CUTS
        exact = not competing and all(len(choice.cuts) <= most for choice in choices.values())
        choices = {group: choice.subsampled(most) for group, choice in choices.items()}

    search = _Search(goal, choices, large)
    left = goal.budget_left(sweeps, rule, [*choices, *goal.tied])
    reserved = {group: goal.spent_at(sweeps[group], rule.thresholds[group]) for group in small}
    picks = search.fit(left, reserved)
    if picks and small and goal.budget:
        # Small groups adapt to the others, so only now is it known how much they need.
        wanted = search.adapt(picks[goal.reference], dict.fromkeys(small, np.inf))
        needs = {g: max(reserved[g], choices[g].spent[pick]) for g, pick in wanted.items()}
        picks = search.fit(left, reserved | needs) or picks
    for group, pick in picks.items():
        rule.thresholds[group] = sweeps[group].threshold_for(int(choices[group].cuts[pick]))
    rule.thresholds[list(goal.tied)] = rule.thresholds[goal.reference]
    return Fit(rule, goal.is_met(sweeps, rule), exact)


class _Search:
    def __init__(
        self, goal: Constraint, choices: dict[int, FeasibleCuts], large: list[int]
    ) -> None:
        self.goal, self.choices, self.large = goal, choices, large
        self.reference = choices[goal.reference]

    def fit(self, budget: float, reserved: dict[int, float]) -> Picks:
        """Choose every group's cut. Each small group stays within what is `reserved` for it."""
        left = budget - sum(reserved.values()) - self.reference.spent
        competing = self.goal.budget is not None and len(self.large) > 1
        picks = relax_until_feasible(partial(self._share if competing else self._pair, left))
        if picks is None:
            return {}
        anchor = picks[self.goal.reference]
        alone = {} if competing else dict.fromkeys(self.large, left[anchor])
        return picks | self.adapt(anchor, alone | reserved)

    def adapt(self, anchor: int, allowed: dict[int, float]) -> Picks:
        """Choose these groups' cuts, given the reference's and how much each may spend."""

        def best(group: int, relaxation: float) -> int | None:
            limits = [self.goal.limits(rate[[anchor]], relaxation) for rate in self.reference.rates]
            left = np.array([allowed[group]])
            return _best(self.choices[group].objective_within(limits, left)[0])

        found = {group: relax_until_feasible(partial(best, group)) for group in allowed}
        return {group: pick for group, pick in found.items() if pick is not None}

    def _pair(self, left: Floats, relaxation: float) -> Picks | None:
        """Choose the reference's cut, where the other groups depend on nothing else."""
        limits = [self.goal.limits(rate, relaxation) for rate in self.reference.rates]
        others = (self.choices[group].best_within(limits, left) for group in self.large)
        anchor = _best(sum(others, np.where(left >= 0, self.reference.objective, -np.inf)))
        return None if anchor is None else {self.goal.reference: anchor}

    def _share(self, left: Floats, relaxation: float) -> Picks | None:
        """Choose the cuts of the reference and the large groups, which compete for the budget."""
        limits = [self.goal.limits(rate, relaxation) for rate in self.reference.rates]
        others = [self.choices[group] for group in self.large]
        objectives = [other.objective_within(limits, left) for other in others]
        picks, total = allocate(objectives, [other.spent for other in others], left)
        if (anchor := _best(total + self.reference.objective)) is None:
            return None
        chosen = {group: int(pick[anchor]) for group, pick in zip(self.large, picks, strict=True)}
        return {self.goal.reference: anchor, **chosen}


def _best(objective: Floats) -> int | None:
    best = int(objective.argmax())
    return None if objective[best] == -np.inf else best
