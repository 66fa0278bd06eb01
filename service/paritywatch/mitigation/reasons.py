"""Why a candidate or an arm is recommended, in words."""

from collections.abc import Sequence

from paritywatch.fairness.change.report import ComparisonChange
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation.candidate_score import (
    CandidateScore,
    excess,
    movement,
    subject_of,
)
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.format import number


def for_baseline(baseline: CandidateScore, others: Sequence[CandidateScore]) -> str:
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
    state = (
        f"{subject_of(worst, reference)} is {number(worst.before, worst.band, missing='undefined')}"
    )
    if baseline.within_band:
        return (
            f"Leave the model as it is: {criterion} is already within the band, {_band(worst)}. At "
            f"its furthest from parity, {state}.{_unjudged(baseline)}"
        )
    breach = f"{criterion.capitalize()} is outside the band, {_band(worst)}: {state}."
    return f"Leave the model as it is, for now. {breach} {_why_no_other(others)}"


def for_alternative(choice: CandidateScore, holding: Sequence[CandidateScore]) -> str:
    criterion, lead = CRITERIA[choice.criterion].words, _surest(choice)
    inside = sum(bool(standing.within_band) for standing in holding)
    if inside:
        rank = "the only one" if inside == 1 else f"the most accurate of {inside}"
        if inside > 1 and choice.change.overall.rates.accuracy.after is None:
            rank = f"the one that changes the fewest decisions, of {inside}"
        verb = "brings" if inside == 1 else "bring"
        rank += f" that {verb} {criterion} within the band with a gain that holds"
    else:
        rank = f"the closest, though none with a gain that holds brings {criterion} within the band"
    return (
        f"Use {choice.name}: it is {rank}. On held-out subjects, "
        f"{movement(lead, choice.attribute.reference)}, a gain of {_estimate(lead.gain)}. "
        f"{_cost(choice)}{_unjudged(choice)}"
    )


def _why_no_other(others: Sequence[CandidateScore]) -> str:
    if not others:
        return "Nothing else was tried."
    if useless := [standing.name for standing in others if standing.gain_holds]:
        return (
            f"The only gains that hold ({', '.join(useless)}) come from deciding little better "
            "than chance. The model itself needs to improve."
        )
    best = min(others, key=lambda standing: standing.shortfall())
    tried = f"the {len(others)} methods tried" if len(others) > 1 else "the one method tried"
    if best.shortfall() >= best.shortfall(before=True):
        return f"On held-out subjects it came no nearer to the band with {tried}."
    lead = _surest(best)
    step = f"{movement(lead, best.attribute.reference)}, a gain of {_estimate(lead.gain)}"
    if harmed := [c for c in best.breaches if c.verdict == "less_fair"]:
        harm = movement(harmed[0], best.attribute.reference)
        return f"No gain holds on held-out subjects. With {best.name}, {step}, but {harm}."
    return (
        f"But no gain holds on held-out subjects, allowing for {tried}. With {best.name}, {step}, "
        "which could be chance. More subjects would settle it."
    )


def _worst_before(standing: CandidateScore) -> ComparisonChange:
    def distance(c: ComparisonChange) -> tuple[float, float]:
        return excess(c.before, c), abs((c.before or 0) - (c.judged_on == "ratio"))

    return max(standing.comparisons, key=distance)


def _surest(standing: CandidateScore) -> ComparisonChange:
    """Of the comparisons that the baseline had outside the band, the one that gains most surely."""
    breached = [c for c in standing.comparisons if not c.within_band_before]
    return max(breached, key=lambda c: ends(c.gain)[0])


def _cost(choice: CandidateScore) -> str:
    overall = choice.change.overall
    changed = f"{overall.newly_selected + overall.newly_rejected:,} of {overall.rows:,} decisions"
    if (accuracy := overall.rates.accuracy).before is None:
        return f"It changes {changed}. Without labels, what that costs in accuracy is unknown."
    return (
        f"It changes {changed}, and accuracy goes from {accuracy.before:.3f} to "
        f"{accuracy.after:.3f}, by {_estimate(accuracy.difference, 3)}."
    )


def _unjudged(standing: CandidateScore) -> str:
    own = [c for c in standing.attribute.comparisons if c.criterion == standing.criterion]
    undefined = [c for c in own if c.within_band_before is None]
    if not undefined:
        return ""
    more = f" and {len(undefined) - 1} more" if len(undefined) > 1 else ""
    first = subject_of(undefined[0], standing.attribute.reference)
    return f" This leaves out {first}{more}, which the data cannot give."


def _estimate(estimate: Estimate, digits: int = 2) -> str:
    if estimate.value is None:
        return "unknown size"
    low, high = ends(estimate)
    return f"{estimate.value:.{digits}f} (interval {low:.{digits}f} to {high:.{digits}f})"


def _band(comparison: ComparisonChange) -> str:
    return f"{comparison.band[0]:g} to {comparison.band[1]:g}"
