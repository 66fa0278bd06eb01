"""This module searches for the groups that a reject option should favor, and for its τ.

The sets of groups worth favoring are the lowest few by the criterion's rate, or the highest few.
Running totals over the groups in that order give every such set at once.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.mitigation.constraint import Constraint, Fit, relax_until_feasible
from paritywatch.mitigation.rules import Rule, reject_option, reject_region
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

TAUS = np.arange(500, 1001) / 1000


def search_reject_option(
    cuts: Sequence[ThresholdSweep],
    goal: Constraint,
    *,
    two_sided: bool = False,
    tau: float | None = None,
) -> Fit:
    """Find the reject option with the most net benefit that meets the constraint, or the nearest.

    A budget is always kept. A fixed τ is fitted even if it levels down.

    Args:
        cuts: Each group's threshold sweep, as `cut_scores` returns them.
        goal: The constraint to meet.
        two_sided: Whether the other groups' rows in the reject region become negative.
        tau: A fixed τ. By default it is searched from 0.5 to 1, in steps of 0.001.

    Example:
        >>> sweeps = cut_scores(scores, labels, codes, groups=2)
        >>> search_reject_option(sweeps, Constraint("equal_opportunity", reference=0)).rule.tau
    """
    search = partial(_search, two_sided=two_sided, tau=tau)
    return goal.fit(cuts, search) if tau is None else search(cuts, goal)


def _search(
    cuts: Sequence[ThresholdSweep], goal: Constraint, *, two_sided: bool, tau: float | None
) -> Fit:
    threshold, baseline = cuts[0].threshold, goal.starting_rule(cuts)
    if not (groups := goal.fittable_groups(cuts)):
        return Fit(baseline, on_target=False, exact=True)
    order = np.argsort([goal.rates(cuts[g].baseline_counts)[0] for g in groups], kind="stable")
    ranked = [groups[place] for place in order]
    taus = TAUS if tau is None else np.array([tau])
    low, high = reject_region(taus, threshold)
    edges = np.stack([high if two_sided else np.full_like(high, threshold), low])
    small_groups = goal.small_groups(cuts)

    def evaluate(group: int) -> Floats:
        """Return an array on the axes (favored or not, objective, spent and the rates, τ)."""
        chosen = cuts[group].at(edges)
        counts = cuts[group].counts_at(chosen)
        feasible = goal.is_feasible(cuts[group], counts) | (group in small_groups)
        alike = [cuts[g] for g in ([group, *goal.tied] if group == goal.reference else [group])]
        objective, spent = (
            sum(measure(each, each.at(edges)) for each in alike)
            for measure in (goal.objective, goal.spent)
        )
        objective = np.where(feasible, objective, -np.inf)
        return np.stack([objective, spent, *goal.rates(counts)], axis=1)

    sums, rates = np.split(np.array([evaluate(group) for group in ranked]), [2], axis=2)
    is_reference = np.equal(ranked, goal.reference).reshape(-1, 1, 1, 1)
    constrains = ~is_reference & ~np.isin(ranked, small_groups).reshape(-1, 1, 1, 1)
    objective, spent = _over_groups(np.add, sums).swapaxes(0, 1)
    # A group that cannot be fitted is not favored.
    unfitted = [cuts[g] for g in range(len(cuts)) if g not in (*ranked, *goal.tied)]
    spent = sum((goal.spent(each, each.at(edges[0])) for each in unfitted), spent)
    if goal.budget:
        objective = np.where(spent <= goal.budget.allowed(cuts), objective, -np.inf)
    reference = _over_groups(np.add, np.where(is_reference, rates, 0))
    least = _over_groups(np.minimum, np.where(constrains, rates, np.inf))
    most = _over_groups(np.maximum, np.where(constrains, rates, -np.inf))

    def search(relaxation: float) -> Rule | None:
        lowest, highest = goal.limits(reference, relaxation)
        within = np.where(((lowest <= least) & (most <= highest)).all(axis=1), objective, -np.inf)
        choice, step = np.unravel_index(within.argmax(), within.shape)
        if within[choice, step] == -np.inf:
            return None
        upper, last = divmod(int(choice), len(ranked) - 1)
        favored = np.isin(range(len(cuts)), ranked[last + 1 :] if upper else ranked[: last + 1])
        favored[list(goal.tied)] = favored[goal.reference]
        return reject_option(favored, float(taus[step]), two_sided=two_sided, threshold=threshold)

    rule = relax_until_feasible(search) or baseline
    return Fit(rule, goal.is_met(cuts, rule), exact=tau is not None and len(ranked) == 2)


def _over_groups(combine: np.ufunc, values: Floats) -> Floats:
    """Reduce the axes (group, favored or not) to one axis for the set of favored groups.

    The sets are the first 1, 2, ... groups, and then all but the first 1, 2, ... groups.
    """
    first, rest = combine.accumulate(values)[:-1], combine.accumulate(values[::-1])[-2::-1]
    return np.concatenate([combine(first[:, 1], rest[:, 0]), combine(first[:, 0], rest[:, 1])])
