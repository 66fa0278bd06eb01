"""Brief reports, which keep each conclusion and all that qualifies it, and leave out the tables."""

from abc import ABC, abstractmethod
from typing import Any, Self

from paritywatch.diagnosis.codes import CheckCode, CheckStatus
from paritywatch.diagnosis.report import DiagnosisReport
from paritywatch.fairness.change.report import JudgedOn
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Comparison, Report, Verdict
from paritywatch.mitigation.report import Flag, MitigationReport, Provisional
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.option_findings import gathered_findings
from paritywatch.schema import Output
from paritywatch.studies import StudyReport


class Brief(Output, ABC):
    """The short form of some kind of report."""

    @classmethod
    @abstractmethod
    def of(cls, report: Any) -> Self:
        """Shorten a report."""


class BriefComparison(Output):
    """The verdict on one deciding criterion, for one group."""

    attribute: str
    """The sensitive column, or the intersection."""
    group: str
    """The group that is compared."""
    reference: str | None
    """The group that it is compared with."""
    criterion: CriterionName
    """The definition of fairness."""
    rate: RateName
    """The rate that gave the verdict."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    ratio: Estimate
    """Group ÷ reference."""
    difference: Estimate
    """Group − reference."""
    judged_on: JudgedOn
    """Which of the two the band applies to."""
    band: list[float]
    """The lowest and highest fair value of what is judged."""
    verdict: Verdict
    """The verdict after the correction for the number of comparisons. What the full report calls
    `unfair` without `survives_correction` is `inconclusive` here."""

    @classmethod
    def of(cls, attribute: str, reference: str | None, full: Comparison) -> Self:
        """Shorten a comparison of an attribute, whose reference serves if it names none."""
        return cls(
            attribute=attribute,
            group=full.group,
            reference=full.reference or reference,
            criterion=full.criterion,
            rate=full.rate,
            class_name=full.class_name,
            ratio=full.ratio,
            difference=full.difference,
            judged_on=full.judged_on,
            band=full.band,
            verdict="inconclusive" if full.survives_correction is False else full.verdict,
        )


class BriefAudit(Brief):
    """An audit's verdicts, summary and findings."""

    verdict: Verdict
    """The verdict on all deciding comparisons together, corrected for their number."""
    summary: str
    """Who is worse off, by how much and how sure that is."""
    comparisons: list[BriefComparison]
    """The comparisons that decide the verdict."""
    findings: list[Finding]
    """What to know before acting on the verdict, with warnings first."""

    @classmethod
    def of(cls, report: Report) -> Self:
        """Shorten an audit's report."""
        deciding = [
            BriefComparison.of(attribute.name, attribute.reference, comparison)
            for attribute in report.attributes
            for comparison in attribute.comparisons
            if comparison.deciding
        ]
        return cls(
            verdict=report.verdict,
            summary=report.summary,
            comparisons=deciding,
            findings=report.findings,
        )


class BriefOption(Output):
    """One candidate of a mitigation, or one arm of a study."""

    name: str
    """Its name in the full report."""
    verdict: Verdict
    """The verdict of its audit on held-out subjects."""
    gain_holds: bool
    """Whether it is surely fairer than the baseline."""
    flags: list[Flag]
    """What speaks against it, even if its verdict is `fair`."""


class BriefRecommendation(Brief):
    """What a mitigation or a study recommends, and why."""

    recommended: str
    """The name of the option to use. If it is the baseline, that need not be fair."""
    reason: str
    """Why, in words."""
    provisional: Provisional | None
    """A mitigation's candidate that is promising but not proved. Always null for a study."""
    flags: list[Flag]
    """What to know about the recommendation."""
    options: list[BriefOption]
    """The candidates or the arms, with the baseline first."""
    findings: list[Finding]
    """The report's findings, and those of the audits of the recommended option and of the baseline.
    A finding that only one of the two audits has says which."""

    @classmethod
    def of(cls, report: MitigationReport | StudyReport) -> Self:
        """Shorten the report of a mitigation or a study."""
        options = report.arms if isinstance(report, StudyReport) else report.candidates
        return cls(
            recommended=report.recommended,
            reason=report.reason,
            provisional=None if isinstance(report, StudyReport) else report.provisional,
            flags=report.flags,
            options=[
                BriefOption(
                    name=each.name,
                    verdict=each.audit.verdict,
                    gain_holds=each.gain_holds,
                    flags=each.flags,
                )
                for each in options
            ],
            findings=gathered_findings(report),
        )


class BriefCheck(Output):
    """The outcome of one check of a diagnosis."""

    code: CheckCode
    """Which check it is."""
    status: CheckStatus
    """What it concluded."""
    message: str
    """The conclusion in words."""


class BriefDiagnosis(Brief):
    """A diagnosis's summary, checks and findings."""

    summary: str
    """The main causes, in words."""
    checks: list[BriefCheck]
    """Every check, without its evidence."""
    findings: list[Finding]
    """What to know before acting on the diagnosis."""

    @classmethod
    def of(cls, report: DiagnosisReport) -> Self:
        """Shorten a diagnosis's report."""
        checks = [
            BriefCheck(code=c.code, status=c.status, message=c.message) for c in report.checks
        ]
        return cls(summary=report.summary, checks=checks, findings=report.findings)
