"""A look is one interim analysis: an audit whose gaps are judged allowing for repeated testing."""

from dataclasses import dataclass
from functools import cached_property

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Report
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.references import large_enough
from paritywatch.monitoring.alpha_spending import alert_confidence

Key = tuple[str, str, RateName, str | None]
"""A rate is identified by its attribute, group, name and class."""

_RATES_OF_EVENTS = ("selection_rate", "true_positive_rate", "false_negative_rate")
"""These rates do not change when a row without an outcome is counted as negative."""


@dataclass(frozen=True)
class Look:
    """An audit, with the chance of a false alert that it may spend."""

    report: Report
    judgment: Judgment
    alpha: float
    revision: int = 1

    @cached_property
    def criteria(self) -> dict[Gap, list[CriterionName]]:
        """Each deciding gap, even an undefined one, with the criteria that compare it."""
        found: dict[Gap, list[CriterionName]] = {}
        for case in self.judgment.all_cases():
            for gap in case.gaps if case.deciding else ():
                found.setdefault(gap, []).append(case.criterion)
        return found

    @cached_property
    def gaps(self) -> dict[Key, Gap]:
        """The deciding gaps that can open or resolve an alert."""
        return {
            (gap.measured.grouping.name, gap.names[0], gap.rate, gap.class_name): gap
            for gap in self.criteria
            if self.trusts(gap.rate)
        }

    @cached_property
    def confidence(self) -> float:
        """The level at which a gap must be unfair to open an alert."""
        spec = self.judgment.spec
        tests: float = len(self.criteria)
        if spec.compare == "most_favored":  # The data choose the pair, so every pair counts.
            tests = sum(max(len(large_enough(g.measured, spec)) / 2, 1) for g in self.criteria)
        return max(alert_confidence(self.alpha, self.revision, tests), spec.confidence)

    def trusts(self, rate: str) -> bool:
        """Tell whether a rate is free of rows that count as negative only for being recent."""
        return rate in _RATES_OF_EVENTS or not self.has_finding("outcomes_pending")

    def has_finding(self, code: str) -> bool:
        """Tell whether the report has a finding with this code."""
        return any(each.code == code for each in self.report.findings)
