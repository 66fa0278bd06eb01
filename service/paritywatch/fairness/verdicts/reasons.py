"""Why a component has its verdict, in words."""

import math
from typing import NamedTuple

from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Verdict
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.reporting.format import confidence_level, number

_POSITIONS = {"fair": "lies inside", "unfair": "lies wholly outside", "inconclusive": "straddles"}


class Pair(NamedTuple):
    """A group and then its reference, on one rate."""

    rate: RateName
    class_name: str | None
    names: tuple[str, str]
    values: tuple[float | None, float | None]
    subjects: tuple[int, int]


def rate_words(rate: RateName, class_name: str | None) -> str:
    """Name a rate for a sentence."""
    return RATES[rate].words + ("" if class_name is None else f" for class {class_name!r}")


def explain(
    pair: Pair,
    interval: tuple[float, float, float],
    band: FairnessBand,
    confidence: float,
    verdict: Verdict,
    subjects_needed: int | None,
) -> str:
    """Say why a component has its verdict."""
    words = rate_words(pair.rate, pair.class_name)
    if verdict == "undefined":
        side = pair.values.index(None)
        lack = RATES[pair.rate].needs if pair.subjects[side] else "rows"
        return f"Group {pair.names[side]!r} has no {lack}, so its {words} is undefined."
    value, low, high = interval
    if math.isnan(value):
        return (
            f"The {words} is 0 in both groups, so there is no ratio, and no number of subjects "
            "would give one while that holds. The difference shows how far apart they can be."
        )
    edges = (*band.edges, band.parity)
    if math.isinf(value):
        opening = f"The {words} is 0 in {pair.names[1]!r}, so the ratio has no finite value."
    else:
        opening = f"The {band.judged_on} for the {words} is {number(value, edges)}."
    reason = (
        f"{opening} Its {confidence_level(confidence)} interval, {number(low, edges)} to "
        f"{number(high, edges)}, {_POSITIONS[verdict]} the band {edges[0]:g} to {edges[1]:g}."
    )
    if verdict != "inconclusive":
        return reason
    if low <= band.parity <= high:
        differ = "The groups may not differ at all."
    else:
        differ = "The groups do differ, but perhaps not by enough to matter."
    return f"{reason} {differ} {_what_would_settle(subjects_needed, sum(pair.subjects))}"


def _what_would_settle(needed: int | None, subjects: int) -> str:
    if needed is None:
        return "At these rates, even a thousand times as many subjects would not settle it."
    return (
        f"At these rates, about {needed:,} subjects in the two groups would settle it, in the same "
        f"proportions as the present {subjects:,}."
    )
