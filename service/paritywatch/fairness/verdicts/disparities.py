"""A report's component together with where it stands, for code that reads finished reports."""

from dataclasses import dataclass

from paritywatch.fairness.report import Attribute, Comparison, Component
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import Estimate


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
    def reference(self) -> str:
        """The group that it is compared with, which in an old report only the attribute names."""
        return self.component.reference or self.attribute.reference or ""
