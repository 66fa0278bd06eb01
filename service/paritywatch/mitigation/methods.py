"""This module lists the post-processing methods that a mitigation compares with the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from paritywatch.mitigation.constraint import Fit
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.reject_search import search_reject_option
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.mitigation.threshold_sweep import ThresholdSweep


@dataclass(frozen=True)
class Method:
    """A post-processing method, which fits a rule to the groups' threshold sweeps."""

    search: Callable[[Sequence[ThresholdSweep], MitigationInputs], Fit]
    skip_reason: Callable[[MitigationInputs], str | None] = lambda _: None
    """This returns why the method cannot be tried on these inputs, or None if it can."""
    uses_tau: bool = False


def _needs_probabilities(inputs: MitigationInputs) -> str | None:
    spec, low, high = inputs.rows.spec, inputs.scores.min(), inputs.scores.max()
    if low < 0 or high > 1:
        return (
            f"Reject option needs probabilities, and column {spec.score!r} runs from {low:g} to "
            f"{high:g}. Per-group thresholds work on any score."
        )
    if not 0 < spec.threshold < 1:
        return f"Reject option needs a `threshold` between 0 and 1, and it is {spec.threshold:g}."
    return None


def tau_skip_reason(
    name: CandidateName, fit: Fit, sweeps: Sequence[ThresholdSweep], inputs: MitigationInputs
) -> str | None:
    """Explain why a reject option could not use the requested `tau`, or return None if it did."""
    goal, tau = inputs.goal, inputs.options.tau
    if tau is None or fit.rule.tau or not (METHODS[name].uses_tau and goal.fittable_groups(sweeps)):
        return None
    unconstrained = replace(inputs, goal=replace(goal, min_sensitivity=0))
    if METHODS[name].search(sweeps, unconstrained).rule.tau:
        return (
            f"With `tau` at {tau:g}, some group's true positive rate stays below "
            f"`min_sensitivity`, {goal.min_sensitivity:g}. Lower the floor, or leave out `tau`."
        )
    return (
        f"With `tau` at {tau:g}, some group would be decided little better than chance, or have a "
        "rate with no ratio to the reference's. Lower `tau`, or leave it out to search for one."
    )


def _reject_option(*, two_sided: bool) -> Method:
    def search(sweeps: Sequence[ThresholdSweep], inputs: MitigationInputs) -> Fit:
        tau = inputs.options.tau
        return search_reject_option(sweeps, inputs.goal, two_sided=two_sided, tau=tau)

    return Method(search, _needs_probabilities, uses_tau=True)


METHODS: dict[CandidateName, Method] = {
    "reject_option": _reject_option(two_sided=False),
    "reject_option_two_sided": _reject_option(two_sided=True),
    "group_thresholds": Method(lambda sweeps, inputs: search_group_thresholds(sweeps, inputs.goal)),
}
