"""The ways in which a mitigation backfires. Each check gives a message, or None if all is well."""

from collections.abc import Sequence

from paritywatch.fairness.change.report import GroupChange, RateChange
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.mitigation.candidate_score import CandidateScore, movement
from paritywatch.mitigation.report import Flag, FlagCode
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.format import number

_MOST_DIFFERING = 0.05
_LEAST_FALL = 0.01
_FALL_OVER_RISE = 2
"""It is leveling down when one group loses more than this times what the other gains."""
_BENEFITS: dict[RateName, RateName] = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "false_positive_rate": "balanced_accuracy",
    "informedness": "balanced_accuracy",
    "precision": "precision",
    "negative_predictive_value": "negative_predictive_value",
}
"""What a group stands to lose when a rate is made equal. For the others, it is being found."""


def flags(standing: CandidateScore, by_seed: Sequence[bool | None]) -> list[Flag]:
    messages: dict[FlagCode, str | None] = {
        "near_chance": _near_chance(standing),
        "partial": _partial(standing),
        "leveling_down": _leveling_down(standing),
        "overshoot": _overshoot(standing),
        "other_criteria_worse": _other_criteria_worse(standing),
        "seed_dependent": _seed_dependent(standing, by_seed),
    }
    return [Flag(code=code, message=message) for code, message in messages.items() if message]


def _near_chance(standing: CandidateScore) -> str | None:
    if not standing.near_chance:
        return None
    skill = standing.change.overall.rates.balanced_accuracy
    if skill.after is None:
        return "It gives every row the same decision."
    lead = "little" if skill.after > 0.5 else "no"
    return f"It is {lead} better than chance, which is 0.5: balanced accuracy {_moves(skill)}."


def _partial(standing: CandidateScore) -> str | None:
    if not standing.gain_holds or not standing.breaches:
        return None
    worst, *more = standing.breaches
    rest = f" So do {len(more)} more of the criterion's comparisons." if more else ""
    where = movement(worst, standing.attribute.reference)
    return f"It is only part of the way: {where}, and ends outside the band.{rest}"


def _leveling_down(standing: CandidateScore) -> str | None:
    groups = {group.name: group for group in standing.attribute.groups}
    labeled = standing.change.overall.rates.true_positive_rate.before is not None
    narrowed = [c for c in standing.comparisons if (c.gain.value or 0) > 0]
    for comparison in sorted(narrowed, key=lambda c: -groups[c.group].rows):
        rate = _BENEFITS.get(comparison.rate, "true_positive_rate" if labeled else "selection_rate")
        pair = groups[comparison.group], groups[standing.attribute.reference or ""]
        loser, other = sorted(pair, key=lambda group: _rise(group, rate))
        if -_rise(loser, rate) > max(_LEAST_FALL, _FALL_OVER_RISE * _rise(other, rate)):
            both = _rise(other, rate) < -_LEAST_FALL
            cause = "while both groups are" if both else "mostly because a group is"
            return (
                f"The gap narrows {cause} served worse: the {RATES[rate].words} of {loser.name!r} "
                f"{_moves(getattr(loser.rates, rate))}, and that of {other.name!r} "
                f"{_moves(getattr(other.rates, rate))}."
            )
    return None


def _overshoot(standing: CandidateScore) -> str | None:
    for c in standing.breaches:
        parity = 1 if c.judged_on == "ratio" else 0
        # A null ratio that is outside the band is an infinite one.
        before, after = (2 if value is None else value for value in (c.before, c.after))
        if c.within_band_after is False and (before - parity) * (after - parity) < 0:
            where = movement(c, standing.attribute.reference)
            return f"It overshoots into the opposite bias: {where}."
    return None


def _other_criteria_worse(standing: CandidateScore) -> str | None:
    """Those that end outside the band and are worse by more than chance, for any attribute."""
    worse: dict[str, str] = {}
    for attribute in standing.change.attributes:
        own = CRITERIA[standing.criterion].rates if attribute is standing.attribute else ()
        for c in sorted(attribute.comparisons, key=lambda c: ends(c.gain)[1]):
            if c.rate not in own and c.within_band_after is False and ends(c.gain)[1] < 0:
                where = movement(c, attribute.reference)
                worse.setdefault(where, CRITERIA[c.criterion].words)
    criteria = {words: where for where, words in reversed(worse.items())}
    listed = "; ".join(f"{words} ({where})" for words, where in sorted(criteria.items()))
    return f"It makes other criteria worse: {listed}." if listed else None


def _seed_dependent(standing: CandidateScore, by_seed: Sequence[bool | None]) -> str | None:
    if len({bool(within) for within in (standing.within_band, *by_seed)}) < 2:
        return None
    return (
        f"The verdict depends on the seed: {CRITERIA[standing.criterion].words} is within the band "
        f"with {by_seed.count(True)} of {len(by_seed)} seeds."
    )


def unstable(standing: CandidateScore, differing: int, within_band: bool | None) -> list[Flag]:
    """Held-out decisions speak for the rule that is refitted on all rows only if the two agree."""
    rows = standing.change.overall.rows
    if standing.within_band and not within_band:
        cause = "is outside the band even on those rows"
    elif differing > _MOST_DIFFERING * rows:
        cause = f"differs from the held-out decisions in {differing:,} of {rows:,} rows"
    else:
        return []
    message = (
        f"The fit is unstable: refitted on all rows, the policy {cause}. The held-out figures "
        "describe a mix of policies, so audit this one on new subjects before relying on it."
    )
    return [Flag(code="unstable", message=message)]


def _rise(group: GroupChange, rate: RateName) -> float:
    change: RateChange = getattr(group.rates, rate)
    return change.difference.value or 0


def _moves(rate: RateChange) -> str:
    before, after = (number(v, missing="undefined") for v in (rate.before, rate.after))
    return f"stays at {before}" if before == after else f"goes from {before} to {after}"
