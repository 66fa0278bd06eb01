"""This module lists the post-processing methods that a mitigation compares with the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from paritywatch.mitigation.constraint import Constraint, Fit
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.reject_search import search_reject_option
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.mitigation.threshold_sweep import ThresholdSweep


@dataclass(frozen=True)
class Method:
    """A post-processing method, which fits a rule to the groups' threshold sweeps."""

    search: Callable[[Sequence[ThresholdSweep], Constraint, MitigationInputs], Fit]
    skip_reason: Callable[[MitigationInputs], str | None] = lambda _: None
    """This returns why the method cannot be tried on these inputs, or None if it can."""
    uses_tau: bool = False


def _needs_probabilities(inputs: MitigationInputs) -> str | None:
    spec, sign = inputs.rows.spec, inputs.rows.spec.score_sign
    low, high = sorted([sign * inputs.scores.min(), sign * inputs.scores.max()])
    if low < 0 or high > 1:
        return (
            f"Reject option needs probabilities, and column {spec.score!r} runs from {low:g} to "
            f"{high:g}. Per-group thresholds work on any score."
        )
    if not 0 < (threshold := sign * inputs.threshold) < 1:
        return f"Reject option needs a `threshold` between 0 and 1, and it is {threshold:g}."
    return None


def tau_skip_reason(
    name: CandidateName, fit: Fit, sweeps: Sequence[ThresholdSweep], inputs: MitigationInputs
) -> str | None:
    """Explain why a reject option could not use the requested `tau`, or return None if it did."""
    goal, tau = inputs.goal, inputs.options.tau
    if tau is None or fit.rule.tau or not (METHODS[name].uses_tau and goal.fittable_groups(sweeps)):
        return None

    def works_under(looser: Constraint) -> bool:
        return METHODS[name].search(sweeps, looser, inputs).rule.tau is not None

    if works_under(replace(goal, budget=None)):
        return (
            f"With `tau` at {tau:g}, it makes more positive decisions than the budget allows. "
            "Raise `budget`, or leave out `tau`."
        )
    if works_under(replace(goal, min_sensitivity=0, budget=None)):
        return (
            f"With `tau` at {tau:g}, some group's true positive rate stays below "
            f"`min_sensitivity`, {goal.min_sensitivity:g}. Lower the floor, or leave out `tau`."
        )
    return (
        f"With `tau` at {tau:g}, some group would be decided little better than chance, or have a "
        "rate with no ratio to the reference's. Lower `tau`, or leave it out to search for one."
    )


def _reject_option(*, two_sided: bool) -> Method:
    def search(sweeps: Sequence[ThresholdSweep], goal: Constraint, inputs: MitigationInputs) -> Fit:
        tau = inputs.options.tau
        return search_reject_option(sweeps, goal, two_sided=two_sided, tau=tau)

    return Method(search, _needs_probabilities, uses_tau=True)


def _group_thresholds(
    sweeps: Sequence[ThresholdSweep], goal: Constraint, inputs: MitigationInputs
) -> Fit:
    """Fit a threshold to each group that is shown to differ, which may be none."""
    if not inputs.gaps.differing:
        goal = replace(goal, tied=[g for g in range(len(sweeps)) if g != goal.reference])
    return search_group_thresholds(sweeps, goal)


METHODS: dict[CandidateName, Method] = {
    "reject_option": _reject_option(two_sided=False),
    "reject_option_two_sided": _reject_option(two_sided=True),
    "group_thresholds": Method(_group_thresholds),
}
