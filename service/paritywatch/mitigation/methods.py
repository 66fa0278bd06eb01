"""The candidates that a mitigation sets against doing nothing."""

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
    search: Callable[[Sequence[ThresholdSweep], MitigationInputs], Fit]
    obstacle: Callable[[MitigationInputs], str | None] = lambda _: None
    """Why it cannot be tried on these rows, if it cannot."""


def _needs_probabilities(problem: MitigationInputs) -> str | None:
    spec, low, high = problem.rows.spec, problem.scores.min(), problem.scores.max()
    if low < 0 or high > 1:
        return (
            f"Reject option needs probabilities, and column {spec.score!r} runs from {low:g} to "
            f"{high:g}. Per-group thresholds work on any score."
        )
    if not 0 < spec.threshold < 1:
        return f"Reject option needs a `threshold` between 0 and 1, and it is {spec.threshold:g}."
    return None


def against_tau(
    name: CandidateName, fit: Fit, cuts: Sequence[ThresholdSweep], problem: MitigationInputs
) -> str | None:
    """Why a reject option came back without the `tau` that was asked for, if it did."""
    goal, tau = problem.goal, problem.options.tau
    if tau is None or name == "group_thresholds" or fit.rule.tau or not goal.movable(cuts):
        return None
    floorless = replace(problem, goal=replace(goal, min_sensitivity=0))
    if METHODS[name].search(cuts, floorless).rule.tau:
        return (
            f"With `tau` at {tau:g}, some group's true positive rate stays below "
            f"`min_sensitivity`, {goal.min_sensitivity:g}. Lower the floor, or leave out `tau`."
        )
    return (
        f"With `tau` at {tau:g}, some group would be decided little better than chance, or have a "
        "rate with no ratio to the reference's. Lower `tau`, or leave it out to have it searched."
    )


METHODS: dict[CandidateName, Method] = {
    "reject_option": Method(
        lambda cuts, p: search_reject_option(cuts, p.goal, tau=p.options.tau),
        _needs_probabilities,
    ),
    "reject_option_two_sided": Method(
        lambda cuts, p: search_reject_option(cuts, p.goal, tau=p.options.tau, two_sided=True),
        _needs_probabilities,
    ),
    "group_thresholds": Method(lambda cuts, p: search_group_thresholds(cuts, p.goal)),
}
