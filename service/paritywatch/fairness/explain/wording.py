"""A gap's figures as part of a sentence."""

import math
from collections.abc import Iterable

from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES, Proportion
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.format import confidence_level, number, percent, quantity, series


def labeled(gap: Gap, group: int) -> str:
    """Name one of a gap's groups, with its attribute."""
    return list_groups([(gap.measured, group)])


def list_groups(groups: Iterable[tuple[Measurements, int]]) -> str:
    """Name groups once each, with an attribute after the last of its groups."""
    by_attribute: dict[Measurements, dict[str, None]] = {}
    for measured, group in groups:
        by_attribute.setdefault(measured, {})[repr(measured.grouping.groups.names[group])] = None
    return series([f"{series([*names])} ({m.grouping.name})" for m, names in by_attribute.items()])


def figures(gap: Gap) -> str:
    """Give both rates, and their ratio or difference with its interval."""
    own, other = _rates(gap)
    words = rate_words(gap.rate, gap.class_name)
    adjusted = "adjusted " if gap.spec.strata else ""
    rates = f"the {adjusted}{words} is {own} for {gap.names[0]!r} and {other} for {gap.names[1]!r}"
    value, low, high = map(gap.band.write, gap.judged)
    level = confidence_level(gap.spec.confidence)
    if math.isfinite(gap.judged[0]):
        return f"{rates}, a {gap.band.judged_on} of {value} ({level} interval {low} to {high})"
    bounded = 0 < gap.judged[1] < math.inf
    return f"{rates}, a ratio of at least {low} at {level} confidence" if bounded else rates


def in_people(gap: Gap, *, with_interval: bool = True) -> str | None:
    """Give a gap's size, as in 'about 800 more people missed', if it is a share of people."""
    shortfall, people, sides = gap.shortfall(), RATES[gap.rate].people, gap.behind_and_ahead
    if shortfall.value is None or people is None or sides is None:
        return None
    higher = (gap.estimates.difference[0] > 0) == (sides[0] == gap.group)
    if gap.class_name is not None:
        people = f"{people} for class {gap.class_name!r}"
    count = about(shortfall.value)
    size = f"{count:,} {'more' if higher else 'fewer'} {'person' if count == 1 else 'people'}"
    if not count:
        return "less than one person"
    low, high = map(about, ends(shortfall))
    interval = f" ({low:,} to {high:,})" if low > 0 else f" (perhaps none, at most {high:,})"
    return f"about {size} {people}{interval if with_interval else ''}"


def about(people: float) -> int:
    """Round to a whole number of at most three significant digits."""
    return round(float(f"{people:.3g}"))


def _rates(gap: Gap) -> tuple[str, str]:
    own, other = gap.estimates.own[0], gap.estimates.other[0]
    if gap.is_of_means:
        signed = gap.rate == "mean_error"
        return quantity(own, signed=signed), quantity(other, signed=signed)
    if not isinstance(RATES[gap.rate].formula, Proportion):
        return number(own), number(other)
    return two_shares(own, other)


def two_shares(own: float, other: float) -> tuple[str, str]:
    """Write two shares that are compared as percentages."""
    if min(own, other) < 0.01 and own != other:
        # Rounding rare rates to one digit would show another ratio than the one beside them.
        return _significant(own), _significant(other)
    return percent(own), percent(other)


def _significant(share: float) -> str:
    digits = max(0, 1 - math.floor(math.log10(100 * share))) if share else 0
    return f"{share:.{digits}%}"
