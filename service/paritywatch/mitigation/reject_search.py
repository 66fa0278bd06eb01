"""Which groups a reject option should favor, and with what τ."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paritywatch.fairness.counts import Counts
from paritywatch.mitigation.cuts import Cuts
from paritywatch.mitigation.goal import Fit, Goal, nearest
from paritywatch.mitigation.rules import Rule, reject_option, reject_region, unchanged

TAUS = np.arange(500, 1001) / 1000


def search_reject_option(
    cuts: Sequence[Cuts],
    goal: Goal,
    *,
    two_sided: bool = False,
    tau: float | None = None,
    favored: NDArray[np.bool_] | None = None,
) -> Fit:
    """The most accurate reject option that meets the goal. What is not given is searched."""
    threshold = cuts[0].threshold
    own = unchanged(len(cuts), threshold)
    groups = goal.movable(cuts)
    if not groups:
        return Fit(own, on_target=False, exact=True)
    taus = TAUS if tau is None else np.array([tau])
    low, high = reject_region(taus, threshold)
    edges = np.stack([high if two_sided else np.full_like(high, threshold), low])
    sides = _sides(cuts, groups, goal) if favored is None else favored[None]

    # Each group has two outcomes for a τ, favored or not. Axes below: group, choice of sides, τ.
    made = [cuts[group].at(edges) for group in groups]
    picks = np.arange(len(groups))[:, None], sides[:, groups].T.astype(np.intp)
    outcomes = Counts(
        *np.stack([cuts[g].counts_at(m) for g, m in zip(groups, made, strict=True)], 1)
    )
    rates = [rate[picks] for rate in goal.rates(outcomes)]
    merits = np.stack([cuts[g].merit[m] for g, m in zip(groups, made, strict=True)])
    merit = np.where(goal.admits(outcomes), merits, -np.inf)[picks].sum(axis=0)

    def search(widening: float) -> Rule | None:
        within = merit
        for rate in rates:
            lowest, highest = goal.limits(rate[0], widening)
            inside = ((lowest <= rate[1:]) & (rate[1:] <= highest)).all(axis=0)
            within = np.where(inside, within, -np.inf)
        side, step = np.unravel_index(within.argmax(), within.shape)
        if within[side, step] == -np.inf:
            return None
        return reject_option(
            sides[side], float(taus[step]), two_sided=two_sided, threshold=threshold
        )

    return nearest(search, own, exact=tau is not None and (favored is not None or len(groups) == 2))


def _sides(cuts: Sequence[Cuts], groups: list[int], goal: Goal) -> NDArray[np.bool_]:
    """The sets of groups worth favoring: the lowest few by the criterion's rate, or the highest."""
    own = [goal.rates(cuts[g].counts_at(cuts[g].at(cuts[g].threshold)))[0] for g in groups]
    ranked = np.array(groups)[np.argsort(own, kind="stable")]
    lowest = np.tri(len(groups) - 1, len(groups), dtype=np.bool_)
    sides = np.zeros((2 * len(lowest), len(cuts)), dtype=np.bool_)
    sides[:, ranked] = np.concatenate([lowest, ~lowest])
    return sides
