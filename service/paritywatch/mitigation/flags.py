"""This module flags the ways in which a mitigation can backfire."""

from collections.abc import Sequence

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation.candidate_score import CandidateScore
from paritywatch.mitigation.group_gaps import GroupGaps
from paritywatch.mitigation.leveling_down import describe_step
from paritywatch.mitigation.report import Flag, FlagCode
from paritywatch.reporting.estimate import ends

_MAX_DIFFERING = 0.05


def flags(candidate: CandidateScore, by_seed: Sequence[bool | None]) -> list[Flag]:
    """Return a candidate's flags. `by_seed` says whether each seed ended within the band."""
    messages: dict[FlagCode, str | None] = {
        "near_chance": _near_chance(candidate),
        "partial": _partial(candidate),
        "leveling_down": _leveling_down(candidate),
        "overshoot": _overshoot(candidate),
        "other_criteria_worse": _other_criteria_worse(candidate),
        "seed_dependent": _seed_dependent(candidate, by_seed),
    }
    return [Flag(code=code, message=message) for code, message in messages.items() if message]


def _near_chance(candidate: CandidateScore) -> str | None:
    if not candidate.near_chance:
        return None
    skill = candidate.change.overall.rates.balanced_accuracy
    if skill.after is None:
        return "It gives every row the same decision."
    step = describe_step(skill.before, skill.after)
    degree = "little" if skill.after > 0.5 else "no"
    return f"It is {degree} better than chance (0.5): balanced accuracy {step}."


def _partial(candidate: CandidateScore) -> str | None:
    if not candidate.gain_holds or not candidate.violations:
        return None
    worst, *more = candidate.violations
    verb = "does" if len(more) == 1 else "do"
    rest = f" So {verb} {len(more)} more of the criterion's comparisons." if more else ""
    where = candidate.describe_change(worst)
    return f"It only narrows the gap: {where}, and ends outside the band.{rest}"


def _leveling_down(candidate: CandidateScore) -> str | None:
    harm = candidate.leveling_down
    return f"It levels down, since {harm}." if harm else None


def _overshoot(candidate: CandidateScore) -> str | None:
    for c in candidate.violations:
        parity = 1 if c.judged_on == "ratio" else 0
        # A null ratio that is outside the band is an infinite one.
        before, after = (2 if value is None else value for value in (c.before, c.after))
        if c.within_band_after is False and (before - parity) * (after - parity) < 0:
            return f"It overshoots into the opposite bias: {candidate.describe_change(c)}."
    return None


def _other_criteria_worse(candidate: CandidateScore) -> str | None:
    """Name the other criteria that end outside the band and are significantly worse."""
    worse: dict[str, str] = {}
    for attribute in candidate.change.attributes:
        own = CRITERIA[candidate.criterion].rates if attribute is candidate.attribute else ()
        for c in sorted(attribute.comparisons, key=lambda c: ends(c.gain)[1]):
            if c.rate not in own and c.within_band_after is False and ends(c.gain)[1] < 0:
                where = candidate.describe_change(c, attribute)
                worse.setdefault(where, CRITERIA[c.criterion].words)
    criteria = {words: where for where, words in reversed(worse.items())}
    listed = "; ".join(f"{words} ({where})" for words, where in sorted(criteria.items()))
    return f"It makes other criteria worse: {listed}." if listed else None


def _seed_dependent(candidate: CandidateScore, by_seed: Sequence[bool | None]) -> str | None:
    if len({bool(within) for within in (candidate.holds_band(candidate.after), *by_seed)}) < 2:
        return None
    return (
        f"The verdict depends on the seed: {CRITERIA[candidate.criterion].words} is within the "
        f"band with {by_seed.count(True)} of {len(by_seed)} seeds."
    )


def unstable(candidate: CandidateScore, refitted: GroupGaps, differing: int) -> list[Flag]:
    """Flag a policy whose refit on all rows disagrees with the held-out decisions.

    `differing` counts the rows on which they disagree.
    """
    rows = candidate.change.overall.rows
    if candidate.holds_band(candidate.after) and not candidate.holds_band(refitted):
        cause = "is outside the band even on those rows"
    elif differing > _MAX_DIFFERING * rows:
        cause = f"differs from the held-out decisions in {differing:,} of {rows:,} rows"
    else:
        return []
    message = (
        f"The fit is unstable: refitted on all rows, the policy {cause}. The held-out figures "
        "describe a mix of policies, so audit this one on new subjects before relying on it."
    )
    return [Flag(code="unstable", message=message)]
