"""This module defines the fairness constraint of a search, and relaxes it if it is infeasible."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from paritywatch.arrays import DECIMALS, Floats, Mask, Rows
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, Effect, RateName
from paritywatch.mitigation.budget import Budget
from paritywatch.mitigation.leveling_down import LIFT, protected_rates
from paritywatch.mitigation.rules import EPSILON, Rule, unchanged
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

LEAST_SKILL = 0.25
"""A mitigation must keep this share of the model's informedness (TPR − FPR). Without such a floor,
a constant classifier would meet almost any criterion."""
FEW_ROWS = 100
SMALL_SHARE = 0.1
"""A group is small if it has under `FEW_ROWS`, and under this share of the reference's rows."""
_BISECTION_STEPS = 10

Found = TypeVar("Found")


@dataclass(frozen=True)
class Constraint:
    """What a search maximizes, and the limits on each group's rates relative to the reference's.

    Args:
        criterion: The criterion whose rates are constrained.
        reference: The code of the reference group.
        band: The lowest and highest ratio that an audit calls fair.
        target: The ratios to stay between. By default they are halfway from the band's edges to
            1, since a rule fitted to the very edge misses the band on half of all new samples.
        min_sensitivity: The lowest true positive rate that a group may have.
        miss_cost: How many false alarms one miss is worth. At 1 a search maximizes accuracy, and
            at infinity the true positives, which spends all of a budget.
        smooth: Whether net benefit is reckoned from a smoothed risk, rather than from the labels
            themselves. That does better on new people. The limits always go by the labels.
        budget: The most positive decisions that a rule may make.
        no_leveling_down: Whether every group must end at least as well off as the worst-served
            group began.
        effect: What a positive decision does to the person, which says who is worse off.
        tied: The codes of the groups that take the reference's threshold, and are not constrained.
        negligible: A difference in a rate that is too small to matter.
        floors: Each is a rate, its sign, and the least that their product may be in a group. A
            search sets them from `no_leveling_down`.

    Example:
        >>> Constraint("equal_opportunity", reference=0).ratios
        [0.9, 1.1]
    """

    criterion: CriterionName
    reference: int
    band: Sequence[float] = (0.8, 1.2)
    target: Sequence[float] | None = None
    min_sensitivity: float = 0
    miss_cost: float = 1
    smooth: bool = False
    budget: Budget | None = None
    no_leveling_down: bool = False
    effect: Effect | None = None
    tied: Sequence[int] = ()
    negligible: float = 0
    floors: Sequence[tuple[RateName, int, float]] = ()

    @property
    def ratios(self) -> list[float]:
        """Return the lowest and highest ratio that a search aims at."""
        return list(self.target or [round((1 + edge) / 2, DECIMALS) for edge in self.band])

    def rates(self, counts: Counts) -> list[Floats]:
        """Compute each of the criterion's rates from confusion counts."""
        return [RATES[name](counts) for name in CRITERIA[self.criterion].rates]

    def limits(self, reference_rate: Floats, relaxation: float) -> tuple[Floats, Floats]:
        """Return the bounds on a group's rate. They vanish as `relaxation` goes from 0 to 1."""
        low, high = self._band_limits(reference_rate, relaxation)
        if not self.negligible:
            return low, high
        # As with the band, a search aims halfway to the edge.
        slack = self.negligible / 2
        return np.minimum(low, reference_rate - slack), np.maximum(high, reference_rate + slack)

    def _band_limits(self, reference_rate: Floats, relaxation: float) -> tuple[Floats, Floats]:
        low, high = self.ratios
        if (tolerance := CRITERIA[self.criterion].tolerance) is None:
            share = (1 - relaxation) * (1 - EPSILON)
            return reference_rate * (low * share), reference_rate * (high / share)
        # A difference may use up as much of its tolerance as the target does of the band.
        slack = 2 * relaxation + EPSILON
        return (
            reference_rate - (tolerance * (1 - low) / (1 - self.band[0]) + slack),
            reference_rate + (tolerance * (high - 1) / (self.band[1] - 1) + slack),
        )

    def is_feasible(self, group: ThresholdSweep, counts: Counts) -> Mask:
        """Tell whether each entry of a group's `counts` keeps enough sensitivity and skill.

        Without labels, it is enough that the decisions are not constant.
        """
        above = np.all([sign * RATES[r](counts) >= least for r, sign, least in self.floors], axis=0)
        if not group.has_both_labels:
            return np.asarray(
                above & (counts.unlabeled_selected > 0) & (counts.unlabeled_rejected > 0)
            )
        skill = RATES["informedness"]
        baseline = skill(group.baseline_counts)
        skilled = skill(counts) >= (LEAST_SKILL * baseline - EPSILON if baseline > 0 else -1)
        return np.asarray(above & skilled & (counts.tp > 0) & ~self.below_min_sensitivity(counts))

    def below_min_sensitivity(self, counts: Counts) -> Mask:
        """Tell whether each entry's true positive rate is below `min_sensitivity`."""
        return RATES["true_positive_rate"](counts) < self.min_sensitivity - EPSILON

    def fittable_groups(self, sweeps: Sequence[ThresholdSweep]) -> list[int]:
        """List the groups to fit, the reference first, or none if it cannot be compared.

        A group with only one label cannot show what a threshold costs, so it is not fitted.
        """
        labeled = any(group.counts.tp[0] + group.counts.fp[0] > 0 for group in sweeps)
        needs_both = labeled or CRITERIA[self.criterion].needs_labels
        fittable = [
            g for g, c in enumerate(sweeps) if (c.has_both_labels if needs_both else c.rows)
        ]
        others = [group for group in fittable if group not in (self.reference, *self.tied)]
        return [self.reference, *others] if others and self.reference in fittable else []

    def small_groups(self, sweeps: Sequence[ThresholdSweep]) -> list[int]:
        """List the groups that adapt to the reference's threshold without constraining it.

        Otherwise the chance scores of a dozen people would set the thresholds of thousands.
        """
        others = self.fittable_groups(sweeps)[1:]
        least = min(FEW_ROWS, SMALL_SHARE * sweeps[self.reference].rows)
        small = [group for group in others if sweeps[group].rows < least]
        return small if small != others else []

    def is_met(self, sweeps: Sequence[ThresholdSweep], rule: Rule) -> bool:
        """Tell whether a rule meets the target in every fittable group of these sweeps."""
        groups = self.fittable_groups(sweeps) or replace(self, tied=()).fittable_groups(sweeps)
        chosen = {g: sweeps[g].counts_for(rule.thresholds[g]) for g in groups}
        if not chosen or not all(
            self.is_feasible(sweeps[g], counts) for g, counts in chosen.items()
        ):
            return False
        rates = np.array([self.rates(counts) for counts in chosen.values()])
        low, high = self.limits(rates[0], 0)
        return bool(((low <= rates) & (rates <= high)).all())

    def objective(self, group: ThresholdSweep, cuts: Rows) -> Floats:
        """Return the net benefit of a group's cuts, up to a constant."""
        counted = group.correct(cuts) + (1 - 1 / self.miss_cost) * group.counts.fp[cuts]
        if not self.smooth:
            return counted
        # Each true positive that smoothing adds is also a false positive that it takes away.
        return counted + (1 + 1 / self.miss_cost) * (
            group.smoothed_tp[cuts] - group.counts.tp[cuts]
        )

    def spent(self, group: ThresholdSweep, cuts: Rows) -> Floats:
        """Return how much of the budget a group's cuts use, which is 0 if there is none."""
        return group.spent[cuts] if self.budget else np.zeros(cuts.shape)

    def spent_at(self, group: ThresholdSweep, threshold: float) -> float:
        """Return how much of the budget a group uses at a threshold."""
        return float(self.spent(group, group.at(threshold)))

    def budget_left(
        self, sweeps: Sequence[ThresholdSweep], rule: Rule, searched: Collection[int]
    ) -> float:
        """Return what the `searched` groups may use, if the others keep the rule's thresholds."""
        if self.budget is None:
            return np.inf
        others = (group for group in range(len(sweeps)) if group not in searched)
        used = sum(self.spent_at(sweeps[group], rule.thresholds[group]) for group in others)
        return self.budget.allowed(sweeps) - used

    def starting_rule(self, sweeps: Sequence[ThresholdSweep]) -> Rule:
        """Return the model's own rule, with its threshold raised if it exceeds the budget."""
        rule = unchanged(len(sweeps), sweeps[0].threshold)
        if self.budget and not self.budget.is_kept(sweeps, rule.thresholds):
            rule.thresholds[:] = self.budget.common_threshold(sweeps)
        return rule

    def fit(
        self,
        sweeps: Sequence[ThresholdSweep],
        search: "Callable[[Sequence[ThresholdSweep], Constraint], Fit]",
    ) -> "Fit":
        """Run a search with the floors that `no_leveling_down` calls for.

        Lowering the best-served group to the worst helps nobody, so the first attempt must lift the
        worst. Only if that misses the target may the worst stay where it was.
        """
        if not self.no_leveling_down or not self.fittable_groups(sweeps):
            return search(sweeps, self)
        lifted = search(sweeps, replace(self, floors=self._floors(sweeps, LIFT)))
        if lifted.on_target:
            return lifted
        return search(sweeps, replace(self, floors=self._floors(sweeps, 0)))

    def _floors(
        self, sweeps: Sequence[ThresholdSweep], lift: float
    ) -> list[tuple[RateName, int, float]]:
        start = self.starting_rule(sweeps).thresholds
        counts = [sweeps[group].counts_for(start[group]) for group in self.fittable_groups(sweeps)]
        floors = []
        for rate, sign in protected_rates(self.criterion, self.effect).items():
            began = np.array([sign * RATES[rate](each) for each in counts])
            if len(began := began[np.isfinite(began)]):
                rise = lift * np.ptp(began) if rate in CRITERIA[self.criterion].rates else 0
                floors.append((rate, sign, float(began.min() + rise - EPSILON)))
        return floors


@dataclass(frozen=True)
class Fit:
    """The result of a search.

    Args:
        rule: The best rule that was found.
        on_target: Whether it meets the target on the rows that it was fitted to. If not, it is
            the nearest rule to the target.
        exact: Whether the search covered every rule of its kind.
    """

    rule: Rule
    on_target: bool
    exact: bool


def relax_until_feasible(search: Callable[[float], Found | None]) -> Found | None:
    """Return what `search` finds at the smallest relaxation at which it finds anything."""
    if (best := search(0)) is not None:
        return best
    too_narrow, wide_enough = 0.0, 1.0
    for _ in range(_BISECTION_STEPS):
        relaxation = (too_narrow + wide_enough) / 2
        if (found := search(relaxation)) is None:
            too_narrow = relaxation
        else:
            best, wide_enough = found, relaxation
    return best
