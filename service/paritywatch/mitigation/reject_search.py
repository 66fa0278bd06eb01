"""Which groups a reject option should favor, and with what τ."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paritywatch.mitigation.cuts import Cuts
from paritywatch.mitigation.goal import Fit, Goal, nearest
from paritywatch.mitigation.rules import Rule, reject_option, reject_region, unchanged

TAUS = np.arange(500, 1001) / 1000


def search_reject_option(
    cuts: Sequence[Cuts], goal: Goal, *, two_sided: bool = False, tau: float | None = None
) -> Fit:
    """The most accurate reject option that meets the goal. Without `tau`, that is searched."""
    threshold = cuts[0].threshold
    own = unchanged(len(cuts), threshold)
    groups = goal.movable(cuts)
    if not groups:
        return Fit(own, on_target=False, exact=True)
    taus = TAUS if tau is None else np.array([tau])
    low, high = reject_region(taus, threshold)
    edges = np.stack([high if two_sided else np.full_like(high, threshold), low])
    sides = _sides(cuts, groups, goal)

    # Each group has two outcomes for a τ, favored or not. Axes below: choice of sides, τ.
    merit, rates, followers = np.zeros((len(sides), len(taus))), [], goal.followers(cuts)
    for group in groups:
        made, side = cuts[group].at(edges), sides[:, group].astype(np.intp)
        counts = cuts[group].counts_at(made)
        merit += cuts[group].merit[made][side]
        if group not in followers:
            merit[~goal.admits(cuts[group], counts)[side]] = -np.inf
            rates.append(np.array(goal.rates(counts))[:, side])
    reference, others = rates[0], np.array(rates[1:])

    def search(widening: float) -> Rule | None:
        lowest, highest = goal.limits(reference, widening)
        inside = ((lowest <= others) & (others <= highest)).all(axis=(0, 1))
        within = np.where(inside, merit, -np.inf)
        side, step = np.unravel_index(within.argmax(), within.shape)
        if within[side, step] == -np.inf:
            return None
        return reject_option(
            sides[side], float(taus[step]), two_sided=two_sided, threshold=threshold
        )

    rule = nearest(search) or own
    return Fit(rule, goal.is_met(cuts, rule), exact=tau is not None and len(groups) == 2)


def _sides(cuts: Sequence[Cuts], groups: list[int], goal: Goal) -> NDArray[np.bool_]:
    """The sets of groups worth favoring: the lowest few by the criterion's rate, or the highest."""
    own = [goal.rates(cuts[g].own)[0] for g in groups]
    ranked = np.array(groups)[np.argsort(own, kind="stable")]
    lowest = np.tri(len(groups) - 1, len(groups), dtype=np.bool_)
    sides = np.zeros((2 * len(lowest), len(cuts)), dtype=np.bool_)
    sides[:, ranked] = np.concatenate([lowest, ~lowest])
    return sides
