"""A look is one interim analysis: a window whose gaps are judged allowing for repeated testing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from paritywatch.fairness import AuditInputs
from paritywatch.fairness.auditing import report_and_judgment
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Report
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.fairness.verdicts.judgment import Judgment
from paritywatch.fairness.verdicts.references import large_enough
from paritywatch.monitoring.alerts.alpha_spending import Alphas
from paritywatch.monitoring.group_rates import Key
from paritywatch.monitoring.periods import Window
from paritywatch.stats.multiplicity import bonferroni

_RATES_OF_EVENTS = ("selection_rate", "true_positive_rate", "false_negative_rate")
"""These rates do not change when a row without an outcome is counted as negative."""


@dataclass(frozen=True)
class Look:
    """The audit of one window, with the chances of a false alert that it may spend."""

    judgment: Judgment
    labeling: Labeling
    window: Window
    alphas: Alphas
    built_report: Report | None = None
    level: float | None = None
    """The level of an earlier look that this one repeats. It then spends no alpha."""

    @classmethod
    def of(cls, inputs: AuditInputs, window: Window, alphas: Alphas) -> Self:
        """Audit the rows of a window."""
        labeling = Labeling.of(inputs)
        report, judgment = report_and_judgment(inputs, labeling=labeling)
        return cls(judgment, labeling, window, alphas, report)

    @classmethod
    def for_alerts(cls, inputs: AuditInputs, window: Window, alphas: Alphas) -> Self:
        """Judge the rows of a window whose report nobody will read, and so need not be built."""
        if inputs.spec.compare == "most_favored":  # The leaders' verdicts come from the report.
            return cls.of(inputs, window, alphas)
        labeling = Labeling.of(inputs)
        measured = [Measurements.of(inputs, grouping, labeling) for grouping in inputs.groupings]
        judgment = Judgment.of(measured, inputs.spec, inputs.absent_groups)
        return cls(judgment, labeling, window, alphas)

    @cached_property
    def report(self) -> Report:
        """The window's report, with its small counts."""
        inputs = self.labeling.inputs
        return self.built_report or report_and_judgment(inputs, labeling=self.labeling)[0]

    @cached_property
    def everyone(self) -> Measurements:
        """The measurements of all rows together."""
        return Measurements.of_everyone(self.labeling.inputs, self.labeling)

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
        return self.confidence_for(self.alphas.unfair, tests)

    def confidence_for(self, alpha: float, tests: float) -> float:
        """Return the level of intervals that spend `alpha` on this many tests against a band.

        A true value lies at one edge of its band at most, so only one end of an interval can err.
        """
        return self.level or max(bonferroni(2 * alpha, tests), self.judgment.spec.confidence)

    def trusts(self, rate: RateName) -> bool:
        """Tell whether a rate is free of rows that count as negative only for being recent."""
        pending = any(each.code == "outcomes_pending" for each in self.labeling.inputs.findings)
        return rate in _RATES_OF_EVENTS or not pending
