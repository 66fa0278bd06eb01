"""Comparing a study's arms on held-out rows, by the rule that mitigations use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from paritywatch.arrays import Mask
from paritywatch.fairness import AuditInputs
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.mitigation import Recommendation, Trial, recommend
from paritywatch.mitigation.budget import budget_use
from paritywatch.mitigation.effects import BudgetUse
from paritywatch.mitigation.reasons import for_budget
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.shards import Results
from paritywatch.studies.results.causes import Causes
from paritywatch.studies.results.held_out import HeldOut, hold_out
from paritywatch.studies.results.objective import miss_cost_of
from paritywatch.studies.results.tuning import TunedFold
from paritywatch.studies.spec import BASELINE


def compare_arms(
    plan: Plan,
    labeling: Labeling,
    arms: Mapping[str, HeldOut],
    causes: Causes,
    unprotected: Mask | None,
) -> tuple[Recommendation, float | None]:
    """Recommend an arm, and return the cost of a miss too, unless the labels cannot show one.

    Args:
        plan: The study.
        labeling: The held-out rows with the baseline's decisions, and how their labels are missing.
        arms: Each arm's held-out predictions.
        causes: The checks of the data.
        unprotected: The result of `free_to_level_down`.
    """
    spec, rows, miss_cost = plan.spec, labeling.inputs, plan.spec.miss_cost
    labeled = labeling.corrected(rows, rows.groupings[0].groups)
    if labeled.labels is not None:
        scores = arms[BASELINE].scores
        miss_cost = miss_cost_of(plan, scores, labeled.labels, rows.weights, labeled.weights)
    advice = recommend(
        rows,
        [Trial(n, arms[n].decisions, arms[n].by_seed) for n in causes.ranked(spec.arms)],
        spec.criterion,
        miss_cost=miss_cost or 1,
        fills_budget=spec.fills_budget,
        labeling=labeling,
        unprotected=unprotected,
    )
    if use := budget_used(plan, rows, arms[advice.name]):
        advice = replace(advice, reason=f"{advice.reason} {_describe(plan, advice.name, use)}")
    return advice, miss_cost


def free_to_level_down(
    plan: Plan,
    results: Results,
    folds: Sequence[TunedFold],
    final: TunedFold,
    arms: Mapping[str, HeldOut],
) -> Mask | None:
    """If per-group thresholds missed the target, return their decisions when they may level down.

    Those are never recommended, and only show whether parity can be had that way.
    """
    for arm in plan.spec.arms:
        if arm.kind == "group_thresholds" and arms[arm.name].missed_target:
            *free, last = (replace(each, no_leveling_down=False) for each in [*folds, final])
            return hold_out(plan, results, free, last, arm).decisions
    return None


def budget_used(plan: Plan, rows: AuditInputs, arm: HeldOut) -> BudgetUse | None:
    """Say how much of the budget an arm uses in the held-out rows, if there is one."""
    share = plan.operating_point.budget
    return budget_use(rows, share, arm.decisions) if share < 1 else None


def _describe(plan: Plan, name: str, use: BudgetUse) -> str:
    refitted = " Its stored model is refitted on all rows, and can stray further."
    used = for_budget(use, plan.spec.confidence, f"On the held-out rows, {name}")
    return used if plan.final in plan.folds else used + refitted
