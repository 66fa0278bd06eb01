"""What a search aims at, and what it settles for when that is out of reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paritywatch.fairness.counts import Counts, Floats
from paritywatch.fairness.criteria import CRITERIA, CriterionName
from paritywatch.fairness.rates import RATES
from paritywatch.mitigation.cuts import Cuts
from paritywatch.mitigation.rules import Rule

ROUNDING = 1e-12
WIDENING_STEPS = 10


@dataclass(frozen=True)
class Goal:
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
            share = (1 - widening) * (1 - ROUNDING)
            return reference_rate * (low * share), reference_rate * (high / share)
        # A difference may use up as much of its tolerance as the target does of the band.
        slack = 2 * widening + ROUNDING
        return (
            reference_rate - (tolerance * (1 - low) / (1 - self.band[0]) + slack),
            reference_rate + (tolerance * (high - 1) / (self.band[1] - 1) + slack),
        )

    def admits(self, counts: Counts) -> NDArray[np.bool_]:
        """Whether the sensitivity reaches its floor. Parity by finding nobody is never admitted."""
        sensitivity = RATES["true_positive_rate"](counts)
        found = np.where(np.isnan(sensitivity), counts.unlabeled_selected, counts.tp) > 0
        return found & ~(sensitivity < self.min_sensitivity - ROUNDING)

    def movable(self, cuts: Sequence[Cuts]) -> list[int]:
        """The groups to fit, the reference first, or none if nothing can be compared with it.

        Rows of one label cannot show what a threshold costs, so their group is left alone.
        """
        labeled = any(group.counts.tp[0] + group.counts.fp[0] > 0 for group in cuts)
        fit = labeled or CRITERIA[self.criterion].needs_labels
        able = [g for g, c in enumerate(cuts) if (c.has_both_labels if fit else len(c.scores))]
        others = [group for group in able if group != self.reference]
        return [self.reference, *others] if others and self.reference in able else []


@dataclass(frozen=True)
class Fit:
    rule: Rule
    on_target: bool
    """On the rows that it was fitted to. If not, the rule is the nearest to the target."""
    exact: bool
    """Whether no rule of its kind was left untried."""


def nearest(search: Callable[[float], Rule | None], otherwise: Rule, *, exact: bool) -> Fit:
    """What `search` finds at the target or, failing that, at the least widening of it."""
    if rule := search(0):
        return Fit(rule, on_target=True, exact=exact)
    best, too_narrow, wide_enough = otherwise, 0.0, 1.0
    for _ in range(WIDENING_STEPS):
        widening = (too_narrow + wide_enough) / 2
        if rule := search(widening):
            best, wide_enough = rule, widening
        else:
            too_narrow = widening
    return Fit(best, on_target=False, exact=exact)
