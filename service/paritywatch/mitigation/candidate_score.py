"""Where one candidate or arm stands on the chosen criterion, read from its change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from paritywatch.fairness.change.report import AttributeChange, Change, ComparisonChange
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.reporting.format import number

_LEAST_LEAD = 0.01
"""Over chance, in balanced accuracy. It binds where the baseline has no lead to keep a share of."""


@dataclass(frozen=True)
class CandidateScore:
    name: str
    change: Change
    criterion: CriterionName
    position: int
    """Of the attribute that is judged."""

    @property
    def attribute(self) -> AttributeChange:
        return self.change.attributes[self.position]

    @cached_property
    def comparisons(self) -> list[ComparisonChange]:
        """Those of the criterion that the baseline has a value for."""
        own = [c for c in self.attribute.comparisons if c.criterion == self.criterion]
        return [c for c in own if c.within_band_before is not None]

    @property
    def within_band(self) -> bool | None:
        return all_within([c.within_band_after for c in self.comparisons])

    @property
    def gain_holds(self) -> bool:
        """A breach of the band surely shrank, none surely grew, and in all there is less of it."""
        return (
            any(c.verdict == "fairer" and not c.within_band_before for c in self.comparisons)
            and not any(c.verdict == "less_fair" for c in self.breaches)
            and self.shortfall() < self.shortfall(before=True)
        )

    @property
    def breaches(self) -> list[ComparisonChange]:
        """Those that end outside the band, the furthest first."""
        outside = [c for c in self.comparisons if not c.within_band_after]
        return sorted(outside, key=lambda c: -excess(c.after, c))

    @property
    def near_chance(self) -> bool:
        """Without labels, all that can be seen of it is deciding everyone alike."""
        rates = self.change.overall.rates
        skill = rates.balanced_accuracy
        if skill.before is None or skill.after is None:
            return rates.selection_rate.after in (0, 1)
        return skill.after - 0.5 < max(LEAST_SKILL * (skill.before - 0.5), _LEAST_LEAD)

    @property
    def merit(self) -> tuple[float, int]:
        """Accuracy and then, since there may be no labels, how few decisions change."""
        overall = self.change.overall
        return overall.rates.accuracy.after or 0, -overall.newly_selected - overall.newly_rejected

    def shortfall(self, *, before: bool = False) -> float:
        """How far each group's worst rate is outside the band, times the group's rows, summed.

        The worst group alone would be no guide: it is often a handful of rows, and mostly noise.
        """
        worst = dict.fromkeys((group.name for group in self.attribute.groups), 0.0)
        for c in self.comparisons:
            worst[c.group] = max(worst[c.group], excess(c.before if before else c.after, c))
        return sum(group.rows * worst[group.name] for group in self.attribute.groups)


def all_within(comparisons: Sequence[bool | None]) -> bool | None:
    """Of those that the baseline has a value for. To lose a value is no way into the band."""
    return None if all(within is None for within in comparisons) else all(comparisons)


def excess(value: float | None, comparison: ComparisonChange) -> float:
    """How far a ratio or difference lies outside the band, on the scale of `gain`."""
    if value is None:
        return 1
    low, high = comparison.band
    if comparison.judged_on == "ratio" and value > high:
        return 1 / high - 1 / value
    return max(low - value, value - high, 0)


def subject_of(comparison: ComparisonChange, reference: str | None) -> str:
    """As in: the true positive rate ratio of 'f' to 'm'."""
    c, link = comparison, "to" if comparison.judged_on == "ratio" else "from"
    return f"the {RATES[c.rate].words} {c.judged_on} of {c.group!r} {link} {reference!r}"


def movement(comparison: ComparisonChange, reference: str | None) -> str:
    before, after = (
        number(v, comparison.band, missing="undefined")
        for v in (comparison.before, comparison.after)
    )
    return f"{subject_of(comparison, reference)} goes from {before} to {after}"
