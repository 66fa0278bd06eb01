"""This module explains in words why a candidate or an arm is recommended."""

from collections.abc import Sequence

from paritywatch.fairness.change.report import ComparisonChange
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation.candidate_score import CandidateScore, distance_to_band
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.format import number


def for_baseline(baseline: CandidateScore, others: Sequence[CandidateScore]) -> str:
    """Explain why the model should be left as it is."""
    criterion, reference = CRITERIA[baseline.criterion].words, baseline.attribute.reference
    if (selected := baseline.change.overall.rates.selection_rate.before) in (0, 1) and (
        baseline.within_band is not False
    ):
        return (
            f"There is nothing to mitigate yet: the model selects {'every' if selected else 'no'} "
            f"row, so {criterion} says nothing of it. Check the model and its threshold."
        )
    if baseline.within_band is None:
        return (
            f"Leave the model as it is: {criterion} cannot be judged, since no group has a rate to "
            f"compare with that of {reference!r}. The audit says which rows are missing."
        )
    worst = _worst_before(baseline)
    state = f"{baseline.describe(worst)} is {number(worst.before, worst.band, missing='undefined')}"
    band = f"{worst.band[0]:g} to {worst.band[1]:g}"
    if baseline.within_band:
        return (
            f"Leave the model as it is: {criterion} is already within the band, {band}. At "
            f"its furthest from parity, {state}.{_undefined_note(baseline)}"
        )
    violation = f"{criterion.capitalize()} is outside the band, {band}: {state}."
    return f"Leave the model as it is, for now. {violation} {_why_no_other(others)}"


def for_alternative(choice: CandidateScore, eligible: Sequence[CandidateScore]) -> str:
    """Explain why `choice` is the best of the `eligible` candidates, and what it costs."""
    criterion = CRITERIA[choice.criterion].words
    inside = sum(bool(candidate.within_band) for candidate in eligible)
    if inside:
        rank = "the only one" if inside == 1 else f"the most accurate of {inside}"
        if inside > 1 and choice.change.overall.rates.accuracy.after is None:
            rank = f"the one that changes the fewest decisions, of {inside}"
        verb = "brings" if inside == 1 else "bring"
        rank += f" that {verb} {criterion} within the band with a significant gain"
    else:
        rank = f"the closest, though no significant gain brings {criterion} within the band"
    return (
        f"Use {choice.name}: it is {rank}. On held-out subjects, {_best_gain(choice)}. "
        f"{_accuracy_cost(choice)}{_undefined_note(choice)}"
    )


def _why_no_other(others: Sequence[CandidateScore]) -> str:
    if not others:
        return "Nothing else was tried."
    if useless := [candidate.name for candidate in others if candidate.gain_holds]:
        return (
            f"The only significant gains ({', '.join(useless)}) come from deciding little better "
            "than chance. The model itself needs to improve."
        )
    best = min(others, key=lambda candidate: candidate.total_violation())
    tried = f"the {len(others)} methods tried" if len(others) > 1 else "the one method tried"
    if best.total_violation() >= best.total_violation(before=True):
        return f"On held-out subjects it came no nearer to the band with {tried}."
    step = _best_gain(best)
    if harmed := [c for c in best.violations if c.verdict == "less_fair"]:
        harm = best.describe_change(harmed[0])
        return f"On held-out subjects with {best.name}, {step}, but {harm}."
    return (
        f"But no gain on held-out subjects is significant, allowing for {tried}. With {best.name}, "
        f"{step}, which could be chance. More subjects would settle it."
    )


def _worst_before(candidate: CandidateScore) -> ComparisonChange:
    def distance(c: ComparisonChange) -> tuple[float, float]:
        return distance_to_band(c.before, c), abs((c.before or 0) - (c.judged_on == "ratio"))

    return max(candidate.comparisons, key=distance)


def _best_gain(candidate: CandidateScore) -> str:
    """Describe the baseline's violation whose gain has the highest lower confidence bound."""
    violated = [c for c in candidate.comparisons if not c.within_band_before]
    best = max(violated, key=lambda c: ends(c.gain)[0])
    return f"{candidate.describe_change(best)}, a gain of {_estimate(best.gain)}"


def _accuracy_cost(choice: CandidateScore) -> str:
    overall = choice.change.overall
    changed = f"{overall.newly_selected + overall.newly_rejected:,} of {overall.rows:,} decisions"
    if (accuracy := overall.rates.accuracy).before is None:
        return f"It changes {changed}. Without labels, what that costs in accuracy is unknown."
    return (
        f"It changes {changed}, and accuracy goes from {accuracy.before:.3f} to "
        f"{accuracy.after:.3f}, by {_estimate(accuracy.difference, 3)}."
    )


def _undefined_note(candidate: CandidateScore) -> str:
    undefined = [c for c in candidate.all_comparisons if c.within_band_before is None]
    if not undefined:
        return ""
    more = f" and {len(undefined) - 1} more" if len(undefined) > 1 else ""
    return f" This leaves out {candidate.describe(undefined[0])}{more}, which cannot be estimated."


def _estimate(estimate: Estimate, digits: int = 2) -> str:
    if estimate.value is None:
        return "unknown size"
    value, low, high = (number(each, digits=digits) for each in (estimate.value, *ends(estimate)))
    return f"{value} (interval {low} to {high})"
