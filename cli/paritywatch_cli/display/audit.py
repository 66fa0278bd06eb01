"""This module shows an audit's report."""

from collections.abc import Iterator, Sequence

from rich.console import Group as Lines
from rich.console import RenderableType
from rich.text import Text

from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.report import Attribute, Comparison, Group, Report, WorstServed
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import Estimate, ends, value_of
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.format import (
    confidence_level,
    decimals_for,
    integer,
    number,
    quantity,
    yes_no,
)
from paritywatch_cli.display.subgroups import subgroups
from paritywatch_cli.display.text import plain, status, table

_WORST_SERVED = 5


def sections(report: Report) -> Iterator[RenderableType]:
    """Yield the verdict, each attribute's groups and comparisons, any change, and the findings."""
    yield Lines(Text.assemble(("Verdict: ", "bold"), status(report.verdict)), plain(report.summary))
    if report.worst_served:
        yield _worst_served(report.worst_served)
    if report.subgroups:
        yield subgroups(report.subgroups, report.provenance.spec)
    level = confidence_level(report.provenance.spec.confidence)
    for attribute in report.attributes:
        if report.overall.outcomes:
            yield _errors(attribute)
        if report.provenance.spec.makes_decisions:
            yield table(
                ["group", "rows", "subjects", "selected", "TPR", "FPR", "accuracy", "verdict"],
                [_group_row(group) for group in attribute.groups],
                f"{attribute.name}: decisions" if report.overall.outcomes else attribute.name,
            )
        yield _comparisons(attribute, level)
    if report.change:
        yield _change(report.change, report.provenance.spec.criteria)
    yield from findings(report.findings)


def interval(
    estimate: Estimate, band: Sequence[float] = (), *, digits: int = 2, signed: bool = False
) -> str:
    """Write an estimate with its interval, as in 0.72 [0.65, 0.7997]."""
    value, low, high = (
        number(each, band, digits=digits, signed=signed)
        .replace("minus ", "-")
        .replace("infinity", "∞")
        for each in (value_of(estimate), *ends(estimate))
    )
    return value if estimate.low is None and estimate.high is None else f"{value} [{low}, {high}]"


def findings(found: Sequence[Finding]) -> Iterator[RenderableType]:
    """Yield a table of the findings, if there are any."""
    if found:
        yield table(["", "finding"], [(finding.severity, finding.message) for finding in found])


def _worst_served(ranked: Sequence[WorstServed]) -> RenderableType:
    return table(
        ["group", "compared with", "rate", "shortfall in people", "surely differs"],
        [
            (
                f"{each.group} ({each.attribute})",
                each.compared_with,
                rate_words(each.rate, each.class_name),
                interval(each.shortfall, digits=0),
                yes_no(each.certain),
            )
            for each in ranked[:_WORST_SERVED]
        ],
        "Served worst",
    )


def _errors(attribute: Attribute) -> RenderableType:
    """Make a regression's table of groups. A model that gives only a score has no errors."""

    def row(group: Group) -> list[object]:
        errors = [quantity(each.value) for _, each in group.errors or ()]
        outcome = quantity(group.outcomes.mean.value if group.outcomes else None)
        verdict = _group_verdict(group)
        return [group.name, integer(group.rows), integer(group.subjects), outcome, *errors, verdict]

    errors = ["mean error", "MAE", "RMSE"] if any(g.errors for g in attribute.groups) else []
    headers = ["group", "rows", "subjects", "mean outcome", *errors, "verdict"]
    return table(headers, map(row, attribute.groups), attribute.name)


def _group_row(group: Group) -> list[object]:
    rates = group.rates
    shown = (rates.selection_rate, rates.true_positive_rate, rates.false_positive_rate)
    return [
        group.name,
        integer(group.rows),
        integer(group.subjects),
        *(number(rate.value) for rate in (*shown, rates.accuracy)),
        _group_verdict(group),
    ]


def _group_verdict(group: Group) -> Text:
    verdict = status(group.verdict) if group.verdict else ""
    return Text.assemble(verdict, ", in its favor" if group.favored else "")


def _comparisons(attribute: Attribute, level: str) -> RenderableType:
    deciding = [comparison for comparison in attribute.comparisons if comparison.deciding]
    ratio = "adjusted ratio" if any(comparison.strata for comparison in deciding) else "ratio"
    return table(
        ["criterion", "group", "against", f"{ratio} [{level}]", "in band", "verdict"],
        [
            (
                CRITERIA[comparison.criterion].words,
                comparison.group,
                comparison.reference or attribute.reference,
                _judged(comparison),
                yes_no(comparison.within_band),
                status(comparison.verdict),
            )
            for comparison in deciding
        ],
    )


def _change(change: Change, criteria: Sequence[str]) -> RenderableType:
    return table(
        ["criterion", "group", "rate", "before", "after", "gain", "verdict"],
        [
            (
                CRITERIA[each.criterion].words,
                each.group,
                each.rate.replace("_", " "),
                number(each.before, each.band),
                number(each.after, each.band),
                interval(each.gain, signed=True),
                status(each.verdict),
            )
            for attribute in change.attributes
            for each in attribute.comparisons
            if each.criterion in criteria
        ],
        "Change from the baseline",
    )


def _judged(comparison: Comparison) -> str:
    if comparison.judged_on == "ratio":
        return interval(comparison.ratio, comparison.band)
    digits = decimals_for(comparison.band[1]) if RATES[comparison.rate].is_mean else 2
    figures = interval(comparison.difference, comparison.band, digits=digits, signed=True)
    return f"difference {figures}"
