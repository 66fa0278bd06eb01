"""This module shows a mitigation's report, and the recommendation that a study shares."""

from collections.abc import Iterator, Sequence

from rich.console import Group as Lines
from rich.console import RenderableType
from rich.text import Text

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation import Candidate, Flag, MitigationReport
from paritywatch.reporting.estimate import UNDEFINED
from paritywatch.reporting.format import MISSING, number, yes_no
from paritywatch.reporting.option_findings import gathered_findings
from paritywatch_cli.display.audit import findings, interval
from paritywatch_cli.display.text import plain, table

# Neither may read as praise: a model is also left alone when it is unfair and nothing helps.
_NO_CHANGE = {
    "none": "No policy is recommended",
    "baseline": "No change from the baseline is recommended",
}
_COLUMNS = [
    "candidate",
    "net benefit",
    "change",
    "accuracy",
    "ratios",
    "in band",
    "gain holds",
    "flags",
]


def sections(report: MitigationReport) -> Iterator[RenderableType]:
    """Yield the recommendation, a row for each candidate, those skipped, and the findings."""
    yield recommendation(report.recommended, report.reason, report.flags)
    if offer := report.provisional:
        heading = Text.assemble(("Provisional, and not proven: ", "bold"), plain(offer.name))
        yield Lines(heading, plain(offer.reason))
    title = f"On held-out subjects, aiming at {CRITERIA[report.criterion].words}"
    if report.miss_cost:
        title += f". Net benefit is per 1,000 rows, at a miss cost of {report.miss_cost:,g}"
    yield table(_COLUMNS, [_row(report, candidate) for candidate in report.candidates], title)
    for skipped in report.skipped:
        yield plain(f"{skipped.name} was not tried. {skipped.reason}", "dim")
    yield from findings(gathered_findings(report))


def recommendation(name: str, reason: str, flags: Sequence[Flag]) -> RenderableType:
    """Show which candidate or arm is recommended, why, and with what warnings."""
    heading = Text.assemble(("Recommended: ", "bold"), plain(name))
    return Lines(
        plain(_NO_CHANGE[name], "bold") if name in _NO_CHANGE else heading,
        plain(reason),
        *(plain(f"Note: {flag.message}", "yellow") for flag in flags),
    )


def flag_names(flags: Sequence[Flag]) -> str:
    """List the flags' codes for a cell of a table."""
    return ", ".join(flag.code.replace("_", " ") for flag in flags)


def _row(report: MitigationReport, candidate: Candidate) -> list[str]:
    accuracy = candidate.change.overall.rates.accuracy
    known = sorted(
        (comparison.after, number(comparison.after, comparison.band))
        for attribute in candidate.change.attributes
        for comparison in attribute.comparisons
        if attribute.columns == report.columns and comparison.criterion == report.criterion
        if comparison.after is not None
    )
    span = dict.fromkeys([known[0][1], known[-1][1]] if known else [MISSING])
    return [
        candidate.name,
        number((candidate.net_benefit or UNDEFINED).value, digits=1),
        interval(candidate.net_benefit_change or UNDEFINED, digits=1, signed=True),
        number(accuracy.after, digits=3),
        " to ".join(span),
        yes_no(candidate.within_band),
        yes_no(candidate.gain_holds),
        flag_names(candidate.flags),
    ]
