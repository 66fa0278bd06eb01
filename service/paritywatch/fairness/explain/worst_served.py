"""Who is served worst, ranked by what is certain and sized in people."""

from collections.abc import Sequence
from typing import NamedTuple

from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import WorstServed
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.reporting.estimate import Estimate


class Disadvantage(NamedTuple):
    """A gap, read from the side of the group that is served worse."""

    gap: Gap
    behind: int
    ahead: int
    certain: bool
    unfair: bool

    @property
    def is_error(self) -> bool:
        """Whether the rate measures errors, so that its better direction needs no effect."""
        return RATES[self.gap.rate].better is not None

    @property
    def selected_less(self) -> bool | None:
        """Whether the harm lies in fewer positive decisions, or in more. None if in neither."""
        rate = RATES[self.gap.rate]
        if rate.selects_more is None:
            return None
        return rate.favorable(self.gap.spec.effect) == rate.selects_more


def rank_disadvantages(judgment: Judgment, hidden: Sequence[Gap]) -> list[Disadvantage]:
    """Rank the gaps of the chosen criteria, and the `hidden` ones that caveats have found.

    A gap is ranked by the end of its interval that is nearer to parity, so that noise in a small
    group does not come first.
    """
    chosen = (gap for case in judgment.all_cases() if case.chosen for gap in case.gaps)
    found = []
    for gap in dict.fromkeys([*chosen, *hidden]):
        if gap.verdict in ("fair", "undefined") or (sides := gap.behind_and_ahead) is None:
            continue
        unfair = gap in hidden or judgment.survives(gap)
        certain = unfair or judgment.is_sure(gap)
        # The reference is behind any group that got lucky, so that counts only if it is certain.
        if certain or (sides[0] == gap.group and gap.within_band is False):
            found.append(Disadvantage(gap, *sides, certain, unfair))
    return sorted(found, key=_rank, reverse=True)


def _rank(each: Disadvantage) -> tuple[bool, bool, bool, bool, float]:
    gap = each.gap
    if gap.spec.effect is not None:
        return each.unfair, each.certain, True, True, gap.sure_distance
    # Without an effect, a group that is selected less is behind on misses, and the reference is
    # then behind it on false alarms. The group's own gap comes first, and an error before a count.
    return each.unfair, each.certain, each.behind == gap.group, each.is_error, gap.sure_distance


def describe_worst_served(ranked: Sequence[Disadvantage]) -> list[WorstServed]:
    """Describe the first gap of each group."""
    first: dict[tuple[str, int], Disadvantage] = {}
    for each in ranked:
        first.setdefault((each.gap.measured.grouping.name, each.behind), each)
    return list(map(_describe, first.values()))


def _describe(each: Disadvantage) -> WorstServed:
    gap, grouping = each.gap, each.gap.measured.grouping
    rates = {gap.group: gap.estimates.own, gap.other: gap.estimates.other}
    return WorstServed(
        attribute=grouping.name,
        group=grouping.groups.names[each.behind],
        compared_with=grouping.groups.names[each.ahead],
        rate=gap.rate,
        class_name=gap.class_name,
        group_rate=Estimate.of(*rates[each.behind]),
        compared_rate=Estimate.of(*rates[each.ahead]),
        shortfall=gap.shortfall(),
        certain=each.certain,
        verdict="unfair" if each.unfair else "inconclusive",
    )
