"""This module reports what a user should know about how the policies were fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from paritywatch.fairness.report import Report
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
    if not ((scores > scores.min()) & (scores < scores.max())).any():
        yield finding(
            "two_valued_score",
            f"Column {inputs.rows.spec.score!r} holds at most two different values, so a threshold "
            "has almost nothing to choose from. If those are decisions, send the scores instead.",
        )
    fittable = replace(goal, tied=()).fittable_groups(sweeps)
    occupied = [int(group) for group in np.flatnonzero(groups.rows())]
    lacking = [group for group in occupied if group not in fittable]
    if left := [groups.names[g] for g in lacking if g not in goal.tied or not fittable]:
        yield finding(
            "groups_left_alone",
            f"Every policy keeps the model's threshold for {listing(left)}. To fit a threshold, a "
            "group and the reference both need rows with a positive label and with a negative one.",
        )
    if fittable and (tied := [groups.names[g] for g in occupied if g in goal.tied]):
        yield finding(
            "groups_share_threshold",
            f"Every policy gives the threshold of {groups.names[goal.reference]!r} to "
            f"{listing(tied)}. These rows do not show a difference there, so another threshold "
            "would be fitted to chance. That is no proof of equal treatment.",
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
            "For this criterion or budget, group_thresholds did not try every combination of "
            "thresholds, so a policy with slightly more net benefit may exist.",
            minor=goal.budget is not None,
        )


def on_threshold(inputs: MitigationInputs, audit: Report) -> Iterator[Finding]:
    """Yield the warnings that the baseline, whose `audit` this is, may not be the model in use."""
    model, rows = inputs.labeling.inputs, inputs.rows
    yield from (
        each
        for each in audit.findings
        if each.code in ("threshold_off_scale", "threshold_unlikely")
    )
    if (own := np.count_nonzero(model.decisions)) > (kept := np.count_nonzero(rows.decisions)):
        threshold = rows.spec.score_sign * inputs.threshold
        yield finding(
            "model_over_budget",
            f"The model makes {own:,} positive decisions, which is over the `budget`. So `none`, "
            f"which the other policies are compared with, has its threshold moved to "
            f"{threshold:g}, where it makes {kept:,}.",
        )
