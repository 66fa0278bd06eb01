"""This module scores one candidate or arm on the chosen criterion, from its paired change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from paritywatch.fairness.change.report import AttributeChange, Change, ComparisonChange
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.mitigation.group_gaps import GroupGaps, is_tolerable
from paritywatch.mitigation.impact import Impact
from paritywatch.mitigation.leveling_down import Leveling, protected_rates
from paritywatch.reporting.estimate import Estimate, ends
from paritywatch.reporting.format import number

_MIN_MARGIN = 0.01
"""Balanced accuracy must exceed 0.5 by this much, even if the baseline's does not."""


@dataclass(frozen=True)
class CandidateScore:
    """A candidate's or an arm's held-out result on one criterion, against the baseline."""

    name: str
    change: Change
    position: int
    """This is the index of the mitigated attribute in `change.attributes`."""
    before: GroupGaps
    after: GroupGaps
    miss_cost: float
    net_benefit: Estimate
    net_benefit_change: Estimate
    impact: Impact
    on_target: bool = True
    fills_budget: bool = False
    """This is true if candidates are ranked by the true cases that they reach within a budget."""
    refitted: GroupGaps | None = None
    """These are the gaps under the policy that was fitted on all rows, if that will be used."""

    @property
    def criterion(self) -> CriterionName:
        """Return the criterion that is mitigated."""
        return self.before.criterion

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
        """Return those that are defined for the baseline, in groups that reach `min_subjects`.

        Here a negligible difference counts as within the band.
        """
        return [
            c.model_copy(
                update={
                    "within_band_before": is_tolerable(self.before.gaps[key]),
                    "within_band_after": is_tolerable(self.after.gaps[key]),
                }
            )
            for c in self.all_comparisons
            if c.within_band_before is not None and (key := (c.group, c.rate)) in self.before.gaps
        ]

    @cached_property
    def telling(self) -> list[ComparisonChange]:
        """Return the comparisons of the groups that are shown to differ, before or after.

        The ratio of any other group may be outside the band by chance, and must not decide between
        candidates. If no group is shown to differ, this is all of the comparisons.
        """
        shown = {self.before.names[group] for group in self.before.differing | self.after.differing}
        return [c for c in self.comparisons if c.group in shown] or self.comparisons

    def holds_band(self, gaps: GroupGaps) -> bool | None:
        """Tell whether other decisions have all of the `telling` comparisons within the band."""
        return all_within([is_tolerable(gaps.gaps[c.group, c.rate]) for c in self.telling])

    @property
    def within_band(self) -> bool | None:
        """Tell whether all comparisons end in the band, or return None if none is defined."""
        return all_within([c.within_band_after for c in self.comparisons])

    @property
    def reaches_band(self) -> bool:
        """Tell whether it holds the band on held-out subjects, or once refitted on all rows."""
        return any(map(self.holds_band, filter(None, (self.after, self.refitted))))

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
        """Return the `telling` comparisons that end outside the band, the furthest first."""
        outside = [c for c in self.telling if not c.within_band_after]
        return sorted(outside, key=lambda c: -distance_to_band(c.after, c))

    @property
    def near_chance(self) -> bool:
        """Tell whether it is little better than chance or, without labels, is constant."""
        rates = self.change.overall.rates
        skill = rates.balanced_accuracy
        if skill.before is None or skill.after is None:
            return rates.selection_rate.after in (0, 1)
        return skill.after - 0.5 < max(LEAST_SKILL * (skill.before - 0.5), _MIN_MARGIN)

    @cached_property
    def leveling_down(self) -> str | None:
        """Say how it levels down, on held-out subjects or once refitted, or return None."""
        before, protected = self.before, protected_rates(self.criterion, self.before.spec.effect)
        compared = sorted(
            {before.reference, *(before.differing or (g.group for g in before.defined))}
        )
        for after in filter(None, (self.after, self.refitted)):
            leveling = Leveling(protected, before.names, compared, before.rates, after.rates)
            if harm := leveling.harm([*compared, *sorted(after.differing)]):
                return harm
            # To select fewer of a group is sound if its decisions were not worth their cost.
            loss = leveling.loss_without_gain(CRITERIA[self.criterion].rates)
            if loss and ends(self.net_benefit_change)[0] <= 0:
                return loss
        return None

    @property
    def is_safe(self) -> bool:
        """Tell whether it neither levels down nor decides little better than chance."""
        return not self.near_chance and not self.leveling_down

    @property
    def sort_key(self) -> tuple[bool, float, float, int]:
        """Return a key that is higher for the better candidate.

        It prefers one that reached its target, then one nearer to the band, then more net benefit,
        and then fewer changed decisions.
        """
        overall = self.change.overall
        worth = (
            overall.rates.true_positive_rate.after if self.fills_budget else self.net_benefit.value
        )
        changed = overall.newly_selected + overall.newly_rejected
        return self.on_target, -self.total_violation(), worth or 0, -changed

    def total_violation(self, *, before: bool = False) -> float:
        """Sum each group's largest distance to the band, weighted by the group's rows.

        The worst group alone would be no guide: it is often a handful of rows, and mostly noise.
        """
        worst = dict.fromkeys((group.name for group in self.attribute.groups), 0.0)
        for c in self.telling:
            if not (c.within_band_before if before else c.within_band_after):
                distance = distance_to_band(c.before if before else c.after, c)
                worst[c.group] = max(worst[c.group], distance)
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
