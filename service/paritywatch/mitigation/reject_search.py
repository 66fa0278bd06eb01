"""Which groups a reject option should favor, and with what τ.

The sets of groups worth favoring are the lowest few by the criterion's rate, or the highest few.
Running totals over the groups in that order give every such set at once.
"""

from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.mitigation.constraint import Constraint, Fit, nearest
from paritywatch.mitigation.rules import Rule, reject_option, reject_region, unchanged
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

TAUS = np.arange(500, 1001) / 1000


def search_reject_option(
    cuts: Sequence[ThresholdSweep],
    goal: Constraint,
    *,
    two_sided: bool = False,
    tau: float | None = None,
) -> Fit:
    """The most accurate reject option that meets the goal. Without `tau`, that is searched."""
    threshold = cuts[0].threshold
    own = unchanged(len(cuts), threshold)
    if not (groups := goal.movable(cuts)):
        return Fit(own, on_target=False, exact=True)
    order = np.argsort([goal.rates(cuts[group].own)[0] for group in groups], kind="stable")
    ranked = [groups[place] for place in order]
    taus = TAUS if tau is None else np.array([tau])
    low, high = reject_region(taus, threshold)
    edges = np.stack([high if two_sided else np.full_like(high, threshold), low])
    followers = goal.followers(cuts)

    def outcomes(group: int) -> Floats:
        """Axes: not favored or favored; merit and then each rate; τ."""
        made = cuts[group].at(edges)
        counts = cuts[group].counts_at(made)
        admitted = goal.admits(cuts[group], counts) | (group in followers)
        merit = np.where(admitted, cuts[group].merit[made], -np.inf)
        return np.stack([merit, *goal.rates(counts)], axis=1)

    merits, rates = np.split(np.array([outcomes(group) for group in ranked]), [1], axis=2)
    is_reference = np.equal(ranked, goal.reference).reshape(-1, 1, 1, 1)
    steers = ~is_reference & ~np.isin(ranked, followers).reshape(-1, 1, 1, 1)
    merit = _over_groups(np.add, merits)[:, 0]
    reference = _over_groups(np.add, np.where(is_reference, rates, 0))
    least = _over_groups(np.minimum, np.where(steers, rates, np.inf))
    most = _over_groups(np.maximum, np.where(steers, rates, -np.inf))

    def search(widening: float) -> Rule | None:
        lowest, highest = goal.limits(reference, widening)
        within = np.where(((lowest <= least) & (most <= highest)).all(axis=1), merit, -np.inf)
        choice, step = np.unravel_index(within.argmax(), within.shape)
        if within[choice, step] == -np.inf:
            return None
        upper, last = divmod(int(choice), len(ranked) - 1)
        favored = np.isin(range(len(cuts)), ranked[last + 1 :] if upper else ranked[: last + 1])
        return reject_option(favored, float(taus[step]), two_sided=two_sided, threshold=threshold)

    rule = nearest(search) or own
    return Fit(rule, goal.is_met(cuts, rule), exact=tau is not None and len(ranked) == 2)


def _over_groups(combine: np.ufunc, values: Floats) -> Floats:
    """From the axes (group, favored or not) to one for the choice of groups to favor: the first
    1, 2, ... of them, and then all but the first 1, 2, ..."""
    first, rest = combine.accumulate(values)[:-1], combine.accumulate(values[::-1])[-2::-1]
    return np.concatenate([combine(first[:, 1], rest[:, 0]), combine(first[:, 0], rest[:, 1])])
