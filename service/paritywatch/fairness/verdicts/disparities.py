"""A report's deciding components, read as who is ahead and who behind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import Attribute, Comparison, Component
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import Estimate, ends


@dataclass(frozen=True)
class Disparity:
    """One rate of one group against the reference, with the comparison that it belongs to."""

    attribute: Attribute
    comparison: Comparison
    component: Component

    @property
    def judged(self) -> Estimate:
        """The ratio or the difference, whichever the band applies to."""
        on_ratio = self.comparison.judged_on == "ratio"
        return self.component.ratio if on_ratio else self.component.difference

    @property
    def rate_words(self) -> str:
        """The rate's name for a sentence."""
        return rate_words(self.component.rate, self.component.class_name)

    @property
    def is_about_errors(self) -> bool:
        """Whether one direction is better, whatever a decision leads to."""
        return RATES[self.component.rate].better is not None

    @property
    def ahead_and_behind(self) -> tuple[str, str]:
        """The better served group and then the other. By default, the higher rate is ahead."""
        group, reference = self.comparison.group, self.attribute.reference or ""
        higher = (self.component.difference.value or 0) > 0
        lower_is_better = RATES[self.component.rate].better == "lower"
        return (group, reference) if higher != lower_is_better else (reference, group)

    def offsets(self, other: "Disparity") -> bool:
        """Tell whether this surely puts behind the group that `other` puts ahead.

        A group that is selected less is missed more often, but falsely flagged less often.
        """
        return (
            self.attribute is other.attribute
            and self.ahead_and_behind == other.ahead_and_behind[::-1]
            and self.is_about_errors
            and other.is_about_errors
            and self.groups_differ
            and self.component.within_band is False
        )

    @property
    def groups_differ(self) -> bool:
        """Whether the interval excludes parity."""
        return self.sure_distance > 0

    @property
    def sure_distance(self) -> float:
        """The distance from parity to the interval's nearer end, below 0 if it includes parity."""
        low, high = map(FairnessBand.used_by(self.comparison).from_parity, ends(self.judged))
        return max(low, -high)

    @property
    def possible_distance(self) -> float:
        """The distance from parity to the interval's farther end."""
        low, high = map(FairnessBand.used_by(self.comparison).from_parity, ends(self.judged))
        return max(-low, high)


IsSure = Callable[[Disparity], bool]
"""Whether a gap's interval excludes parity, allowing for the number of comparisons."""


def disparities(attribute: Attribute) -> Iterator[Disparity]:
    """Yield each component of the deciding comparisons that has a value."""
    for comparison in attribute.comparisons:
        if comparison.deciding:
            for component in comparison.components:
                if component.verdict != "undefined":
                    yield Disparity(attribute, comparison, component)
