"""What a gap in a regression's signed measures means for the people concerned."""

from paritywatch.fairness.explain.wording import labeled
from paritywatch.fairness.explain.worst_served import Disadvantage
from paritywatch.reporting.format import percent, quantity

_HARMS = {
    "assistive": "understates their need, and they get too little help",
    "punitive": "overstates their risk, and penalties fall on them too often",
}


def consequence(worst: Disadvantage) -> str:
    """Say in one sentence how the model misjudges a group, and what follows from it."""
    gap, spec, names = worst.gap, worst.gap.spec, worst.gap.measured.grouping.groups.names
    own, other = gap.estimates.own[0], gap.estimates.other[0]
    if worst.behind != gap.group:
        own, other = other, own
    behind, ahead = labeled(gap, worst.behind), repr(names[worst.ahead])
    size, side = quantity(abs(own - other)), "higher" if own > other else "lower"
    if gap.rate == "mean_error":
        fact = (
            f"Against their real {spec.label!r}, predictions for people in {behind} run {size} "
            f"{side} than for people in {ahead}"
        )
    else:
        share = f" ({percent(abs(own / other - 1))})" if gap.has_ratio and other > 0 else ""
        fact = (
            f"People in {behind} have a {spec.label!r} that is {size}{share} {side} than that of "
            f"people in {ahead} with the same {spec.score_column!r}"
        )
    if spec.effect is not None:
        return f"{fact}, so by comparison the model {_HARMS[spec.effect]}."
    return (
        f"{fact}, so they would get too little of any help that goes by the model, and {ahead} too "
        "much of any penalty; `effect` says which it is."
    )
