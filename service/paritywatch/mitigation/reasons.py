"""This module explains in words why a candidate or an arm is recommended."""

from collections.abc import Sequence

from paritywatch.fairness.change.report import ComparisonChange
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.inputs.values import listing
from paritywatch.mitigation.candidate_score import CandidateScore, distance_to_band
from paritywatch.mitigation.effects import BudgetUse
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.format import confidence_level, number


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
        least = baseline.before.spec.min_subjects
        large = f" with `min_subjects`, {least:,}," if least else ""
        return (
            f"Leave the model as it is: {criterion} cannot be judged, since no group{large} has a "
            f"rate to compare with that of {reference!r}. The audit says which rows are missing."
        )
    if baseline.within_band:
        return _for_values_in_band(baseline) + _left_out(baseline)
    return f"Leave the model as it is, for now. {_violation(baseline)} {_why_no_other(others)}"


def for_leveling_down(baseline: CandidateScore, leveling: CandidateScore) -> str:
    """Explain that nothing is recommended, since the band is reached only by leveling down."""
    return (
        f"Nothing is recommended. {_violation(baseline)} Only leveling down reaches the band: with "
        f"{leveling.name}, {leveling.leveling_down}. The model itself needs to improve for the "
        "group that it serves worst."
    )


def for_alternative(choice: CandidateScore, eligible: Sequence[CandidateScore]) -> str:
    """Explain why `choice` is the best of the `eligible` candidates, and what it does to people."""
    criterion = CRITERIA[choice.criterion].words
    rivals = [each for each in eligible if each.on_target == choice.on_target]
    inside = sum(not each.violations for each in rivals)
    goal = f"{criterion} within the band with a significant gain"
    if not inside:
        rank = f"its gain is significant, and it brings {criterion} closest to the band"
    elif inside == 1:
        rank = f"it is the only one that brings {goal}"
    else:
        best = "reaches the most true cases" if choice.fills_budget else "has the most net benefit"
        if choice.net_benefit.value is None:
            best = "changes the fewest decisions"
        rank = f"it {best} of the {inside} that bring {goal}"
    if len(rivals) < len(eligible):
        rank = f"among those that reached the target, {rank}"
    return f"Use {choice.name}: {rank}. {_consequences(choice)}{_left_out(choice)}"


def for_provisional(candidate: CandidateScore) -> str:
    """Explain an offer that rests on too few subjects to be a recommendation."""
    return (
        f"The model is probably unfair, and {candidate.name} probably helps, but these subjects "
        f"are too few to prove it. {_consequences(candidate)} If you use it, audit it again on "
        "new subjects."
    )


def for_budget(use: BudgetUse, confidence: float, opening: str) -> str:
    """Say how much of the budget is used. `opening` says on which rows, and by what."""
    return (
        f"{opening} makes {use.used:,} of the {use.limit:,} positive decisions that the budget "
        f"allows. On as many new rows, expect {use.low:,} to {use.high:,} "
        f"({confidence_level(confidence)} prediction interval)."
    )


def _for_values_in_band(baseline: CandidateScore) -> str:
    """Say that the model is within the band only if the intervals show it."""
    criterion, gaps = CRITERIA[baseline.criterion].words, baseline.before.gaps
    unsure = [c for c in baseline.comparisons if gaps[c.group, c.rate].verdict != "fair"]
    if unsure:
        widest = max(unsure, key=lambda c: gaps[c.group, c.rate].possible_distance)
        return (
            f"Leave the model as it is, for now. These rows cannot tell whether {criterion} is "
            f"within the band, {_band(widest)}: {_state(baseline, widest)}. More subjects would "
            "narrow the interval."
        )
    worst, negligible = _worst_before(baseline), baseline.before.spec.negligible
    allowance = f", or off by no more than `negligible`, {negligible:g}" if negligible else ""
    return (
        f"Leave the model as it is: {criterion} is already within the band, {_band(worst)}"
        f"{allowance}. At its furthest from parity, {_state(baseline, worst)}."
    )


def _violation(baseline: CandidateScore) -> str:
    """Say that the model is outside the band, or only seems so if the interval does not show it."""
    criterion, worst = CRITERIA[baseline.criterion].words, _worst_before(baseline)
    state = f"{_band(worst)}: {_state(baseline, worst)}"
    if baseline.before.gaps[worst.group, worst.rate].verdict == "unfair":
        return f"{criterion.capitalize()} is outside the band, {state}."
    return f"These rows cannot tell whether {criterion} is within the band, {state}."


def _state(baseline: CandidateScore, c: ComparisonChange) -> str:
    value, low, high = (
        number(each, c.band, missing="undefined")
        for each in baseline.before.gaps[c.group, c.rate].judged
    )
    return f"{baseline.describe(c)} is {value} (interval {low} to {high})"


def _band(c: ComparisonChange) -> str:
    return f"{c.band[0]:g} to {c.band[1]:g}"


def _why_no_other(others: Sequence[CandidateScore]) -> str:
    if not others:
        return "Nothing else was tried."
    gaining = [candidate for candidate in others if candidate.gain_holds]
    if leveling := [candidate for candidate in gaining if not candidate.near_chance]:
        return (
            f"Every significant gain comes from leveling down: with {leveling[0].name}, "
            f"{leveling[0].leveling_down}."
        )
    if gaining:
        return (
            f"The only significant gains ({', '.join(each.name for each in gaining)}) come from "
            "deciding little better than chance. The model itself needs to improve."
        )
    best = min(others, key=lambda each: each.total_violation() - each.total_violation(before=True))
    tried = f"the {len(others)} methods tried" if len(others) > 1 else "the one method tried"
    if best.total_violation() >= best.total_violation(before=True):
        return f"On held-out subjects it came no nearer to the band with {tried}."
    step = _best_gain(best)
    if harmed := [c for c in best.violations if c.verdict == "less_fair"]:
        harm = best.describe_change(harmed[0])
        return f"On held-out subjects with {best.name}, {step}, but {harm}."
    return (
        f"No gain on held-out subjects is significant, allowing for {tried}. With {best.name}, "
        f"{step}, which could be chance. More subjects would settle it."
    )


def _worst_before(candidate: CandidateScore) -> ComparisonChange:
    """Return the baseline's worst comparison. A proven gap comes before a wider, unproven one."""

    def severity(c: ComparisonChange) -> tuple[bool, bool, bool, float, float]:
        unfair = candidate.before.gaps[c.group, c.rate].verdict == "unfair"
        outside, from_parity = (
            not c.within_band_before,
            abs((c.before or 0) - (c.judged_on == "ratio")),
        )
        shown = outside and c in candidate.telling
        return unfair, outside, shown, distance_to_band(c.before, c), from_parity

    return max(candidate.comparisons, key=severity)


def _best_gain(candidate: CandidateScore) -> str:
    """Describe the baseline's violation whose gain has the highest lower confidence bound."""
    violated = [c for c in candidate.comparisons if not c.within_band_before]
    best = max(violated, key=lambda c: ends(c.gain)[0])
    return f"{candidate.describe_change(best)}, a gain of {_estimate(best.gain)}"


def _consequences(candidate: CandidateScore) -> str:
    """Say what a candidate does to the gap, to people and to net benefit."""
    accuracy, benefit = candidate.change.overall.rates.accuracy, candidate.net_benefit.value
    worth = "Without labels, what that costs in accuracy is unknown."
    if benefit is not None and (step := candidate.net_benefit_change.value) is not None:
        cost = f"{candidate.miss_cost:,g} false alarm{'' if candidate.miss_cost == 1 else 's'}"
        worth = (
            f"With a miss worth {cost}, net benefit per 1,000 rows goes from "
            f"{number(benefit - step, digits=1)} to {number(benefit, digits=1)}, by "
            f"{_estimate(candidate.net_benefit_change, 1)}, and accuracy from "
            f"{number(accuracy.before, digits=3)} to {number(accuracy.after, digits=3)}."
        )
    return f"On held-out subjects, {_best_gain(candidate)}. {candidate.impact.describe()} {worth}"


def _left_out(candidate: CandidateScore) -> str:
    """Name the comparisons of which a claim about the band says nothing."""
    spec, sentences = candidate.before.spec, []
    if undefined := [c for c in candidate.all_comparisons if c.within_band_before is None]:
        more = f" and {len(undefined) - 1} more" if len(undefined) > 1 else ""
        first = candidate.describe(undefined[0])
        sentences.append(f" This leaves out {first}{more}, which cannot be estimated.")
    judged = {c.group for c in (*candidate.comparisons, *undefined)}
    if small := dict.fromkeys(c.group for c in candidate.all_comparisons if c.group not in judged):
        named = listing(list(small))
        sentences.append(f" This leaves out {named}, with under {spec.min_subjects:,} subjects.")
    loose = (c for c in candidate.comparisons if c not in candidate.telling)
    if unsure := dict.fromkeys(c.group for c in loose if not c.within_band_after):
        sentences.append(
            f" These rows cannot tell for {listing(list(unsure))}, where the value is outside the "
            "band but could be so by chance."
        )
    return "".join(sentences)


def _estimate(estimate: Estimate, digits: int = 2) -> str:
    if estimate.value is None:
        return "unknown size"
    value, low, high = (number(each, digits=digits) for each in (estimate.value, *ends(estimate)))
    return f"{value} (interval {low} to {high})"
