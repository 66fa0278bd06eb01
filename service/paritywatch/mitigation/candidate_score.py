"""This module scores one candidate or arm on the chosen criterion, from its paired change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from paritywatch.fairness.change.report import AttributeChange, Change, ComparisonChange
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.reporting.format import number

_MIN_MARGIN = 0.01
"""Balanced accuracy must exceed 0.5 by this much, even if the baseline's does not."""


@dataclass(frozen=True)
class CandidateScore:
    """A candidate's or an arm's held-out result on one criterion, against the baseline."""

    name: str
    change: Change
    criterion: CriterionName
    position: int
    """This is the index of the mitigated attribute in `change.attributes`."""

    @property
    def attribute(self) -> AttributeChange:
        """Return the change in the mitigated attribute's groups."""
        return self.change.attributes[self.position]

    @cached_property
    def all_comparisons(self) -> list[ComparisonChange]:
        """Return the criterion's comparisons, including the undefined ones."""
        return [c for c in self.attribute.comparisons if c.criterion == self.criterion]

    @cached_property
    def comparisons(self) -> list[ComparisonChange]:
        """Return the criterion's comparisons that are defined for the baseline."""
        return [c for c in self.all_comparisons if c.within_band_before is not None]

    @property
    def within_band(self) -> bool | None:
        """Tell whether all comparisons end in the band, or return None if none is defined."""
        return all_within([c.within_band_after for c in self.comparisons])

    @property
    def gain_holds(self) -> bool:
        """Tell whether the gain is significant.

        One violation of the band must shrink significantly, none may grow significantly, and their
        total must fall.
        """
        return (
            any(c.verdict == "fairer" and not c.within_band_before for c in self.comparisons)
            and not any(c.verdict == "less_fair" for c in self.violations)
            and self.total_violation() < self.total_violation(before=True)
        )

    @property
    def violations(self) -> list[ComparisonChange]:
        """Return the comparisons that end outside the band, the furthest first."""
        outside = [c for c in self.comparisons if not c.within_band_after]
        return sorted(outside, key=lambda c: -distance_to_band(c.after, c))

    @property
    def near_chance(self) -> bool:
        """Tell whether it is little better than chance or, without labels, is constant."""
        rates = self.change.overall.rates
        skill = rates.balanced_accuracy
        if skill.before is None or skill.after is None:
            return rates.selection_rate.after in (0, 1)
        return skill.after - 0.5 < max(LEAST_SKILL * (skill.before - 0.5), _MIN_MARGIN)

    @property
    def sort_key(self) -> tuple[float, int]:
        """Return a key that prefers higher accuracy, and then fewer changed decisions."""
        overall = self.change.overall
        return overall.rates.accuracy.after or 0, -overall.newly_selected - overall.newly_rejected

    def total_violation(self, *, before: bool = False) -> float:
        """Sum each group's largest distance to the band, weighted by the group's rows.

        The worst group alone would be no guide: it is often a handful of rows, and mostly noise.
        """
        worst = dict.fromkeys((group.name for group in self.attribute.groups), 0.0)
        for c in self.comparisons:
            value = c.before if before else c.after
            worst[c.group] = max(worst[c.group], distance_to_band(value, c))
        return sum(group.rows * worst[group.name] for group in self.attribute.groups)

    def describe(self, c: ComparisonChange, attribute: AttributeChange | None = None) -> str:
        """Name a comparison, as in "the true positive rate ratio of 'f' to 'm'"."""
        reference = (attribute or self.attribute).reference
        link = "to" if c.judged_on == "ratio" else "from"
        return f"the {RATES[c.rate].words} {c.judged_on} of {c.group!r} {link} {reference!r}"

    def describe_change(self, c: ComparisonChange, attribute: AttributeChange | None = None) -> str:
        """Say how a comparison changed. `attribute` defaults to the mitigated one."""
        before, after = (number(v, c.band, missing="undefined") for v in (c.before, c.after))
        return f"{self.describe(c, attribute)} goes from {before} to {after}"


def all_within(comparisons: Sequence[bool | None]) -> bool | None:
    """Tell whether all comparisons are in the band, or return None if none is defined.

    Pass those that are defined for the baseline. One that became undefined counts as outside.
    """
    return None if all(within is None for within in comparisons) else all(comparisons)


def distance_to_band(value: float | None, comparison: ComparisonChange) -> float:
    """Return how far a ratio or difference lies outside the band, on the scale of `gain`."""
    if value is None:
        return 1
    low, high = comparison.band
    if comparison.judged_on == "ratio" and value > high:
        return 1 / high - 1 / value
    return max(low - value, value - high, 0)
