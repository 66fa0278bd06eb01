"""This module limits how many positive decisions a policy may make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paritywatch.arrays import Codes, Floats, Mask
from paritywatch.fairness.decisions import allowance, threshold_for_top
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.rates import Effect
from paritywatch.mitigation.effects import BudgetUse
from paritywatch.mitigation.net_benefit import all_rows
from paritywatch.mitigation.rules import EPSILON
from paritywatch.mitigation.threshold_sweep import ThresholdSweep
from paritywatch.stats.estimators import proportion

_LOG_PRICES = (-25.0, 15.0)
_BISECTION_STEPS = 16


@dataclass(frozen=True)
class Budget:
    """The most positive decisions that a rule may make, as a share of the rows that it is fit to.

    Args:
        share: The share of the rows of all sweeps that may be selected, by their `sizes`.

    Example:
        >>> Constraint("equal_opportunity", reference=0, budget=Budget(0.1))
    """

    share: float

    @classmethod
    def of(cls, budget: float, decisions: Mask, codes: Codes, sizes: Floats | None = None) -> Self:
        """Return what a budget for all rows leaves for the rows whose group is known.

        Args:
            budget: A share of the rows if below 1, and otherwise a number of rows.
            decisions: The model's decisions. A row of unknown group keeps its own.
            codes: Each row's group code, or -1 if its group is unknown.
            sizes: How much of the budget each row uses. By default every row uses 1.

        Example:
            >>> Budget.of(50, scores >= 0.5, codes)
        """
        sizes = np.ones(len(codes)) if sizes is None else sizes
        left = allowance(budget, sizes.sum()) - sizes[decisions & (codes < 0)].sum()
        return cls(float(max(left, 0) / sizes[codes >= 0].sum()))

    def allowed(self, sweeps: Sequence[ThresholdSweep]) -> float:
        """Return how much all groups together may use."""
        return float(self.share * sum(group.spent[0] for group in sweeps) * (1 + EPSILON))

    def is_kept(self, sweeps: Sequence[ThresholdSweep], thresholds: Floats) -> bool:
        """Tell whether a threshold for each group stays within the budget."""
        each = zip(sweeps, thresholds, strict=True)
        return bool(sum(s.spent[s.at(at)] for s, at in each) <= self.allowed(sweeps))

    def common_threshold(self, sweeps: Sequence[ThresholdSweep]) -> float:
        """Return the lowest threshold that all groups can share within a budget below 1."""
        scores = np.concatenate([group.scores for group in sweeps])
        sizes = np.concatenate([-np.diff(group.spent) for group in sweeps])
        lowest = threshold_for_top(scores, self.share, sizes)
        return min(lowest, float(np.nextafter(scores.max(), np.inf)))


def fills_budget(
    top: float | None, budget: float | None, miss_cost: float | None, effect: Effect | None
) -> bool:
    """Tell whether these options call for using all of the budget, to reach the most true cases.

    With `top`, capacity set the threshold, so a miss is worth at least what that implies. To leave
    help unused for the sake of that lower bound would lose cases. Punishment is never added to.
    """
    return top is not None and budget in (None, top) and miss_cost is None and effect != "punitive"


def row_sizes(rows: AuditInputs, budget: float) -> Floats:
    """Return how much of a budget each row uses: its sampling weight in a share, and otherwise 1.

    As with `top`, a decision is made for a row, even where a rate counts each subject once.
    """
    if rows.weights is None or rows.spec.weight is None or budget >= 1:
        return np.ones(len(rows.decisions))
    if rows.spec.unit == "subject" and rows.subjects is not None:
        return rows.weights * np.bincount(rows.subjects)[rows.subjects]
    return rows.weights


def budget_use(rows: AuditInputs, budget: float, decisions: Mask) -> BudgetUse:
    """Say how much of a budget some decisions use, and how far that can stray on new rows.

    The count in as many new rows varies as much as the one in these did, so a prediction interval
    is √2 times as wide as the confidence interval.
    """
    size = len(decisions)
    everyone = replace(all_rows(rows), weights=row_sizes(rows, budget))
    used, low, high = (
        size * end.item() for end in proportion(everyone, decisions).at(rows.spec.confidence)
    )
    low, high = (round(used + math.sqrt(2) * (end - used)) for end in (low, high))
    limit = min(allowance(budget, size), size)
    return BudgetUse(
        limit=math.floor(limit), used=math.floor(used + 1e-6), low=max(low, 0), high=min(high, size)
    )


def allocate(
    objectives: Sequence[Floats], spent: Sequence[Floats], left: Floats
) -> tuple[list[Codes], Floats]:
    """Choose one cut for each group within a shared budget, for several problems at once.

    This is a multiple-choice knapsack. Its Lagrangian relaxation puts a price on a positive
    decision, and bisection finds the lowest price at which the budget is kept. Each group in turn
    may then use what is left over.

    Args:
        objectives: For each group, the objective on the axes (problem, cut), or −∞ if forbidden.
        spent: For each group, how much of the budget each cut uses.
        left: Each problem's budget.

    Returns:
        Each group's cut in each problem, and each problem's objective, or −∞ if it is infeasible.
    """
    groups, problems = list(zip(objectives, spent, strict=True)), np.arange(len(left))

    def picks_at(log_price: Floats) -> list[Codes]:
        return [(value - np.exp(log_price)[:, None] * cost).argmax(1) for value, cost in groups]

    def slack(picks: Sequence[Codes]) -> Floats:
        return left - sum(cost[pick] for cost, pick in zip(spent, picks, strict=True))

    too_low, high_enough = (np.full(len(left), end) for end in _LOG_PRICES)
    for _ in range(_BISECTION_STEPS):
        middle = (too_low + high_enough) / 2
        kept = slack(picks_at(middle)) >= 0
        too_low, high_enough = np.where(kept, too_low, middle), np.where(kept, middle, high_enough)
    picks = picks_at(high_enough)
    total = np.where(slack(picks) >= 0, 0, -np.inf)
    for place, (value, cost) in enumerate(groups):
        affordable = cost <= (cost[picks[place]] + slack(picks))[:, None]
        picks[place] = np.where(affordable, value, -np.inf).argmax(1)
        total += value[problems, picks[place]]
    return picks, total
