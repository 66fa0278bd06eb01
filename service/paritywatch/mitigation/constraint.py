"""What a search aims at, and what it settles for when that is out of reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Floats
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.rules import Rule
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

LEAST_SKILL = 0.25
"""The share of the model's lead over chance that a mitigation must keep. Without such a floor,
almost any criterion is met by deciding everyone alike."""
FEW_ROWS = 100
SMALL_SHARE = 0.1
"""A group is small if it has under `FEW_ROWS`, and under this share of the reference's rows."""
_ROUNDING = 1e-12
_WIDENING_STEPS = 10

Found = TypeVar("Found")


@dataclass(frozen=True)
class Constraint:
    """Meet the criterion between each group and the reference, as accurately as can be."""

    criterion: CriterionName
    reference: int
    """A group code."""
    band: Sequence[float] = (0.8, 1.2)
    target: Sequence[float] | None = None
    """The ratios to stay between. By default, halfway from the band's edges to 1: a rule fitted to
    the very edge misses the band on half of all fresh samples."""
    min_sensitivity: float = 0

    @property
    def ratios(self) -> list[float]:
        return list(self.target or [round((1 + edge) / 2, 12) for edge in self.band])

    def rates(self, counts: Counts) -> list[Floats]:
        return [RATES[name](counts) for name in CRITERIA[self.criterion].rates]

    def limits(self, reference_rate: Floats, widening: float) -> tuple[Floats, Floats]:
        """Where a group's rate may lie. As `widening` goes from 0 to 1, the limits open fully."""
        low, high = self.ratios
        if (tolerance := CRITERIA[self.criterion].tolerance) is None:
            share = (1 - widening) * (1 - _ROUNDING)
            return reference_rate * (low * share), reference_rate * (high / share)
        # A difference may use up as much of its tolerance as the target does of the band.
        slack = 2 * widening + _ROUNDING
        return (
            reference_rate - (tolerance * (1 - low) / (1 - self.band[0]) + slack),
            reference_rate + (tolerance * (high - 1) / (self.band[1] - 1) + slack),
        )

    def admits(self, group: ThresholdSweep, counts: Counts) -> NDArray[np.bool_]:
        """Whether each of a group's outcomes keeps sensitivity and skill or, without labels to
        show those, at least tells some rows from others."""
        if not group.has_both_labels:
            return (counts.unlabeled_selected > 0) & (counts.unlabeled_rejected > 0)
        skill = RATES["informedness"]
        own = skill(group.own)
        skilled = skill(counts) >= (LEAST_SKILL * own - _ROUNDING if own > 0 else -1)
        return skilled & (counts.tp > 0) & ~self.misses_floor(counts)

    def misses_floor(self, counts: Counts) -> NDArray[np.bool_]:
        return RATES["true_positive_rate"](counts) < self.min_sensitivity - _ROUNDING

    def movable(self, cuts: Sequence[ThresholdSweep]) -> list[int]:
        """The groups to fit, the reference first, or none if nothing can be compared with it.

        Rows of one label cannot show what a threshold costs, so their group is left alone.
        """
        labeled = any(group.counts.tp[0] + group.counts.fp[0] > 0 for group in cuts)
        fit = labeled or CRITERIA[self.criterion].needs_labels
        able = [g for g, c in enumerate(cuts) if (c.has_both_labels if fit else c.rows)]
        others = [group for group in able if group != self.reference]
        return [self.reference, *others] if others and self.reference in able else []

    def followers(self, cuts: Sequence[ThresholdSweep]) -> list[int]:
        """The small groups, which adapt to the reference's threshold and have no say in it.

        Otherwise the chance scores of a dozen people would set the thresholds of thousands.
        """
        others = self.movable(cuts)[1:]
        least = min(FEW_ROWS, SMALL_SHARE * cuts[self.reference].rows)
        small = [group for group in others if cuts[group].rows < least]
        return small if small != others else []

    def is_met(self, cuts: Sequence[ThresholdSweep], rule: Rule) -> bool:
        """On the rows of these cuts, by every group that can be fitted."""
        made = {g: cuts[g].counts_at(cuts[g].at(rule.thresholds[g])) for g in self.movable(cuts)}
        if not made or not all(self.admits(cuts[g], counts) for g, counts in made.items()):
            return False
        rates = np.array([self.rates(counts) for counts in made.values()])
        low, high = self.limits(rates[0], 0)
        return bool(((low <= rates) & (rates <= high)).all())


@dataclass(frozen=True)
class Fit:
    rule: Rule
    on_target: bool
    """On the rows that it was fitted to. If not, the rule is the nearest to the target."""
    exact: bool
    """Whether no rule of its kind was left untried."""


def nearest(search: Callable[[float], Found | None]) -> Found | None:
    """What `search` finds at the target or, failing that, at the least widening of it."""
    if (best := search(0)) is not None:
        return best
    too_narrow, wide_enough = 0.0, 1.0
    for _ in range(_WIDENING_STEPS):
        widening = (too_narrow + wide_enough) / 2
        if (found := search(widening)) is None:
            too_narrow = widening
        else:
            best, wide_enough = found, widening
    return best
