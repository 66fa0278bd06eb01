"""What a user should know about how the policies were fitted."""

from collections.abc import Mapping, Sequence

import numpy as np

from paritywatch.inputs.values import listing
from paritywatch.mitigation.constraint import FEW_ROWS, Fit
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.threshold_sweep import ThresholdSweep
from paritywatch.reporting.findings import Finding, finding


def on_fitting(
    problem: MitigationInputs, cuts: Sequence[ThresholdSweep], fits: Mapping[CandidateName, Fit]
) -> list[Finding]:
    messages = {
        "two_valued_score": _two_valued_score(problem),
        "groups_left_alone": _groups_left_alone(problem, cuts),
        "small_groups": _small_groups(problem, cuts),
        "below_min_sensitivity": _below_min_sensitivity(problem, cuts, fits),
        "inexact_search": _inexact_search(fits["group_thresholds"]),
    }
    own = (finding(code, message) for code, message in messages.items() if message)
    return [*on_threshold(problem), *own]


def on_threshold(problem: MitigationInputs) -> list[Finding]:
    """Every candidate is set against the model's threshold, so a doubt of it is one of them all."""
    return [each for each in problem.rows.findings if each.code == "threshold_off_scale"]


def _two_valued_score(problem: MitigationInputs) -> str | None:
    scores = problem.scores
    if ((scores > scores.min()) & (scores < scores.max())).any():
        return None
    return (
        f"Column {problem.rows.spec.score!r} holds at most two different values, so a threshold "
        "has almost nothing to choose from. If those are decisions, send the scores behind them."
    )


def _groups_left_alone(problem: MitigationInputs, cuts: Sequence[ThresholdSweep]) -> str | None:
    groups, moved = problem.grouping.groups, problem.goal.movable(cuts)
    left = [groups.names[g] for g in np.flatnonzero(groups.rows()) if g not in moved]
    if not left:
        return None
    return (
        f"Every policy keeps the model's threshold for {listing(left)}. To fit a group's own, both "
        "it and the reference need rows with a positive label and rows with a negative one."
    )


def _small_groups(problem: MitigationInputs, cuts: Sequence[ThresholdSweep]) -> str | None:
    small = [problem.grouping.groups.names[group] for group in problem.goal.followers(cuts)]
    if not small:
        return None
    return (
        f"With under {FEW_ROWS} rows, the thresholds for {listing(small)} are rough, and had no "
        "say in those of the larger groups. Collect more rows, or merge small groups."
    )


def _below_min_sensitivity(
    problem: MitigationInputs, cuts: Sequence[ThresholdSweep], fits: Mapping[CandidateName, Fit]
) -> str | None:
    goal, names = problem.goal, problem.grouping.groups.names
    misses = []
    for name, fit in fits.items():
        made = zip(names, cuts, fit.rule.thresholds, strict=True)
        if below := [g for g, c, at in made if goal.misses_floor(c.counts_at(c.at(at)))]:
            misses.append(f"{name} for {listing(below)}")
    if not misses:
        return None
    return (
        f"`min_sensitivity`, {goal.min_sensitivity:g}, is not reached by {'; '.join(misses)}. The "
        "method found no way to reach it without deciding little better than chance, or the "
        "group has too few rows to be fitted. Lower the floor, or use another candidate."
    )


def _inexact_search(fit: Fit) -> str | None:
    if fit.exact:
        return None
    return (
        "For this criterion, group_thresholds tried only an even spread of each group's "
        "thresholds, so a slightly more accurate policy may exist."
    )
