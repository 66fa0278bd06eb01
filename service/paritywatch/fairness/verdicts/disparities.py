"""A report's deciding components, read as who is ahead and who behind."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import Attribute, Comparison, Component, Estimate
from paritywatch.fairness.verdicts.band import ends
from paritywatch.fairness.verdicts.reasons import rate_words


@dataclass(frozen=True)
class Disparity:
    attribute: Attribute
    comparison: Comparison
    component: Component

    @property
    def judged(self) -> Estimate:
        on_ratio = self.comparison.judged_on == "ratio"
        return self.component.ratio if on_ratio else self.component.difference

    @property
    def rate_words(self) -> str:
        return rate_words(self.component.rate, self.component.class_name)

    @property
    def is_about_errors(self) -> bool:
        """Whether one direction is better, whatever a decision leads to."""
        return RATES[self.component.rate].better is not None

    @property
    def ahead_and_behind(self) -> tuple[str, str]:
        """Where neither direction is better, the higher rate counts as ahead."""
        group, reference = self.comparison.group, self.attribute.reference or ""
        higher = (self.component.difference.value or 0) > 0
        lower_is_better = RATES[self.component.rate].better == "lower"
        return (group, reference) if higher != lower_is_better else (reference, group)

    def offsets(self, other: "Disparity") -> bool:
        """Whether, between the same two groups, this surely puts behind the one that `other` puts
        ahead. A group that is selected less is missed more, but falsely flagged less."""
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
        return self.sure_distance > 0

    @property
    def sure_distance(self) -> float:
        """From parity to the nearer end of the interval. Below 0 if that includes parity."""
        low, high = map(self._from_parity, ends(self.judged))
        return max(low, -high)

    @property
    def possible_distance(self) -> float:
        """From parity to the farther end of the interval."""
        low, high = map(self._from_parity, ends(self.judged))
        return max(-low, high)

    def _from_parity(self, value: float) -> float:
        if self.comparison.judged_on == "difference":
            return value
        return math.log(value) if value > 0 else -math.inf


IsSure = Callable[[Disparity], bool]
"""Whether a gap's interval excludes parity, allowing for the number of comparisons."""


def disparities(attribute: Attribute) -> Iterator[Disparity]:
    for comparison in attribute.comparisons:
        if comparison.deciding:
            for component in comparison.components:
                if component.verdict != "undefined":
                    yield Disparity(attribute, comparison, component)
