"""This module traces the most net benefit that thresholds can give at each disparity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation.constraint import Constraint
from paritywatch.mitigation.effects import FrontierPoint
from paritywatch.mitigation.net_benefit import NetBenefit
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.rules import Rule
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.mitigation.threshold_sweep import ThresholdSweep

_STEPS = 10


def trace_frontier(
    inputs: MitigationInputs, sweeps: Sequence[ThresholdSweep]
) -> list[FrontierPoint]:
    """Search under targets from parity to the model's own disparity, and keep the best results.

    The searches keep the budget and do not level down, as those for the candidates do.
    """
    goal = replace(inputs.goal, negligible=0, smooth=False, miss_cost=inputs.options.miss_cost or 1)
    own, labeled = goal.starting_rule(sweeps), inputs.labeled_rows
    if labeled.labels is None or not np.isfinite(widest := _disparity(goal, sweeps, own)):
        return []
    limits = np.linspace(0.01, min(max(widest, 1 - goal.band[0]), 0.99), _STEPS)
    rules = [search_group_thresholds(sweeps, _allowing(goal, limit)).rule for limit in limits]
    codes, benefit = inputs.grouping.groups.codes, NetBenefit.of(labeled, goal.miss_cost)
    found = [
        (_disparity(goal, sweeps, rule), benefit.value(rule.decide(inputs.scores, codes)))
        for rule in [own, *rules]
    ]
    known = np.array([each for each in found if np.isfinite(each).all()])
    return [
        FrontierPoint(disparity=limit, net_benefit=known[known[:, 0] <= limit, 1].max())
        for limit in np.unique(known[:, 0])
    ]


def _allowing(goal: Constraint, disparity: float) -> Constraint:
    """Return the constraint with the target that allows this disparity."""
    if (tolerance := CRITERIA[goal.criterion].tolerance) is None:
        return replace(goal, target=[1 - disparity, 1 / (1 - disparity)])
    return replace(goal, target=[1 + (edge - 1) * disparity / tolerance for edge in goal.band])


def _disparity(goal: Constraint, sweeps: Sequence[ThresholdSweep], rule: Rule) -> float:
    """Return the largest distance from parity among the groups that are fitted."""
    if not (groups := goal.fittable_groups(sweeps)):
        return np.nan
    counts = np.array([sweeps[group].counts_for(rule.thresholds[group]) for group in groups])
    rates = np.array(goal.rates(Counts(*counts.T)))
    gaps = np.abs(rates[:, 1:] - rates[:, :1])
    if CRITERIA[goal.criterion].tolerance is None:
        gaps /= np.maximum(rates[:, 1:], rates[:, :1]).clip(np.finfo(float).tiny)
    return float(gaps.max())
