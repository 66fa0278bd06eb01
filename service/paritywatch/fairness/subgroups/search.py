"""The search itself: from columns and per-row values to the subgroups that are surely worse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice

from paritywatch.arrays import Mask
from paritywatch.fairness.subgroups.columns import SearchColumn
from paritywatch.fairness.subgroups.scan import Candidate, Scan
from paritywatch.fairness.subgroups.values import RowValues, SubgroupGap

MOST_FOUND = 5
"""A search stops at this many subgroups for one measure."""
_MOST_TESTED = 25
"""It also stops when this many subgroups in a row fail their test."""
_PLAUSIBLE = 0.05
"""A known subgroup is adjusted for if it is worse at this level, with no correction."""
_SMALLEST_TAIL = 1e-15
"""Confidence levels that are nearer to 1 than this cannot be told apart."""


@dataclass(frozen=True, eq=False)
class Found:
    """A subgroup that is surely worse on one measure."""

    candidate: Candidate
    members: Mask
    gap: SubgroupGap


@dataclass
class SearchResult:
    """What the search on one measure found."""

    found: list[Found] = field(default_factory=list)
    confirmed: list[Candidate] = field(default_factory=list)
    """Those of the subgroups that were already known which are worse on this measure too."""
    comparisons: int = 0
    complete: bool = True


def search(
    columns: Sequence[SearchColumn],
    measure: RowValues,
    *,
    alpha: float,
    fewest: int,
    known: Sequence[Candidate] = (),
    matters: Callable[[Found], bool] = lambda _: True,
) -> SearchResult:
    """Find the subgroups whose mean is surely worse, leaving out near-duplicates.

    After each one the measure is adjusted for it, as in stepwise selection. The next must be worse
    both as it stands and after that adjustment. So a subgroup that only overlaps an earlier one is
    left out, while a part of an earlier one that is worse still is listed. In the end, one that the
    later ones explain is dropped.

    Args:
        columns: The columns, each of which has at least one condition.
        measure: The value of each row.
        alpha: The chance that any subgroup is found that is not worse.
        fewest: The subjects that a subgroup and the rest each need.
        known: Subgroups that were found on other measures. They are not listed again.
        matters: Whether to list a subgroup. One that is not listed is still adjusted for.
    """
    scan, adjusted, result = Scan(columns, measure, alpha, fewest), measure, SearchResult()

    def test(candidate: Candidate, *others: RowValues) -> Found | None:
        members, tail = candidate.members(columns), min(scan.tail(candidate), alpha / 2)
        if tail < _SMALLEST_TAIL or not (gap := measure.compare(members, tail, fewest)):
            return None
        gaps = (each.compare(members, tail, fewest) for each in others)
        holds = all(each and each.is_higher == gap.is_higher for each in gaps)
        return Found(candidate, members, gap) if holds else None

    for candidate in known:
        if test(candidate):
            result.confirmed.append(candidate)
        # To adjust for one that is better on this measure would hide that its rest is worse.
        if measure.compare(members := candidate.members(columns), _PLAUSIBLE, fewest):
            adjusted = adjusted.given(members)
    start, selected = adjusted, []
    for step in range(MOST_FOUND + 1):
        others = [] if adjusted is measure else [adjusted]
        tested = (test(each, *others) for each in islice(scan.ranked(adjusted), _MOST_TESTED))
        if (best := next(filter(None, tested), None)) is None:
            break
        if step == MOST_FOUND:
            result.complete = False
            break
        selected.append(best)
        adjusted = adjusted.given(best.members)
    for each in selected[:-1]:
        the_others = (other.members for other in selected if other is not each)
        if not test(each.candidate, reduce(RowValues.given, the_others, start)):
            selected.remove(each)
    result.found = list(filter(matters, selected))
    result.comparisons = scan.comparisons
    return result
