"""This module defines the fairness constraint of a search, and relaxes it if it is infeasible."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from paritywatch.arrays import DECIMALS, Floats, Mask
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.rules import EPSILON, Rule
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
    """The limits that a criterion puts on each group's rates, relative to the reference's.

    Args:
        criterion: The criterion whose rates are constrained.
        reference: The code of the reference group.
        band: The lowest and highest ratio that an audit calls fair.
        target: The ratios to stay between. By default they are halfway from the band's edges to
            1, since a rule fitted to the very edge misses the band on half of all new samples.
        min_sensitivity: The lowest true positive rate that a group may have.

    Example:
        >>> Constraint("equal_opportunity", reference=0).ratios
        [0.9, 1.1]
    """

    criterion: CriterionName
    reference: int
    band: Sequence[float] = (0.8, 1.2)
    target: Sequence[float] | None = None
    min_sensitivity: float = 0

    @property
    def ratios(self) -> list[float]:
        """Return the lowest and highest ratio that a search aims at."""
        return list(self.target or [round((1 + edge) / 2, DECIMALS) for edge in self.band])

    def rates(self, counts: Counts) -> list[Floats]:
        """Compute each of the criterion's rates from confusion counts."""
        return [RATES[name](counts) for name in CRITERIA[self.criterion].rates]

    def limits(self, reference_rate: Floats, relaxation: float) -> tuple[Floats, Floats]:
        """Return the bounds on a group's rate. They vanish as `relaxation` goes from 0 to 1."""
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
        if not group.has_both_labels:
            return (counts.unlabeled_selected > 0) & (counts.unlabeled_rejected > 0)
        skill = RATES["informedness"]
        baseline = skill(group.baseline_counts)
        skilled = skill(counts) >= (LEAST_SKILL * baseline - EPSILON if baseline > 0 else -1)
        return skilled & (counts.tp > 0) & ~self.below_min_sensitivity(counts)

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
        others = [group for group in fittable if group != self.reference]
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
        groups = self.fittable_groups(sweeps)
        chosen = {g: sweeps[g].counts_for(rule.thresholds[g]) for g in groups}
        if not chosen or not all(
            self.is_feasible(sweeps[g], counts) for g, counts in chosen.items()
        ):
            return False
        rates = np.array([self.rates(counts) for counts in chosen.values()])
        low, high = self.limits(rates[0], 0)
        return bool(((low <= rates) & (rates <= high)).all())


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
