"""This module reports what a user should know about how the policies were fitted."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from paritywatch.inputs.values import listing
from paritywatch.mitigation.constraint import FEW_ROWS, Fit
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.threshold_sweep import ThresholdSweep
from paritywatch.reporting.findings import Finding, finding


def on_fitting(
    inputs: MitigationInputs, sweeps: Sequence[ThresholdSweep], fits: Mapping[CandidateName, Fit]
) -> Iterator[Finding]:
    """Yield the findings about the scores, the groups and the searches."""
    goal, scores, groups = inputs.goal, inputs.scores, inputs.grouping.groups
    yield from on_threshold(inputs)
    if not ((scores > scores.min()) & (scores < scores.max())).any():
        yield finding(
            "two_valued_score",
            f"Column {inputs.rows.spec.score!r} holds at most two different values, so a threshold "
            "has almost nothing to choose from. If those are decisions, send the scores instead.",
        )
    fitted = goal.fittable_groups(sweeps)
    if left := [groups.names[g] for g in np.flatnonzero(groups.rows()) if g not in fitted]:
        yield finding(
            "groups_left_alone",
            f"Every policy keeps the model's threshold for {listing(left)}. To fit a threshold, a "
            "group and the reference both need rows with a positive label and with a negative one.",
        )
    if small := [groups.names[group] for group in goal.small_groups(sweeps)]:
        yield finding(
            "small_groups",
            f"With under {FEW_ROWS} rows, the thresholds for {listing(small)} are imprecise, and "
            "did not affect those of the larger groups. Collect more rows, or merge small groups.",
        )
    misses = []
    for name, fit in fits.items():
        each = zip(groups.names, sweeps, fit.rule.thresholds, strict=True)
        if below := [g for g, s, at in each if goal.below_min_sensitivity(s.counts_for(at))]:
            misses.append(f"{name} for {listing(below)}")
    if misses:
        yield finding(
            "below_min_sensitivity",
            f"`min_sensitivity`, {goal.min_sensitivity:g}, is not reached by {'; '.join(misses)}. "
            "The method found no way to reach it without deciding little better than chance, or "
            "the group has too few rows to be fitted. Lower the floor, or use another candidate.",
        )
    if not fits["group_thresholds"].exact:
        yield finding(
            "inexact_search",
            "For this criterion, group_thresholds tried only an evenly spaced grid of each group's "
            "thresholds, so a slightly more accurate policy may exist.",
        )


def on_threshold(inputs: MitigationInputs) -> list[Finding]:
    """Return the warning that the model's threshold is off the scores' scale, if there is one."""
    return [each for each in inputs.rows.findings if each.code == "threshold_off_scale"]
