"""A mitigation's report: one row for each candidate."""

from collections.abc import Iterator

from rich.console import RenderableType

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.mitigation import Candidate, MitigationReport
from paritywatch_cli.display.audit import YES_NO, findings, interval
from paritywatch_cli.display.recommendation import flag_names, recommendation
from paritywatch_cli.display.text import number, plain, table

REPORT = MitigationReport


def parts(report: MitigationReport) -> Iterator[RenderableType]:
    yield recommendation(report.recommended, report.reason, report.flags)
    yield table(
        ["candidate", "accuracy", "change", "ratios", "in band", "gain holds", "flags"],
        [_row(report, candidate) for candidate in report.candidates],
        f"On held-out subjects, aiming at {CRITERIA[report.criterion].words}",
    )
    for skipped in report.skipped:
        yield plain(f"{skipped.name} was not tried. {skipped.reason}", "dim")
    yield from findings([*report.findings, *report.candidates[0].audit.findings])


def _row(report: MitigationReport, candidate: Candidate) -> list[str]:
    accuracy = candidate.change.overall.rates.accuracy
    ratios = [
        comparison.after
        for attribute in candidate.change.attributes
        for comparison in attribute.comparisons
        if attribute.columns == report.columns and comparison.criterion == report.criterion
    ]
    known = [ratio for ratio in ratios if ratio is not None]
    span = dict.fromkeys(map(number, (min(known, default=None), max(known, default=None))))
    return [
        candidate.name,
        number(accuracy.after, ".3f"),
        interval(accuracy.difference, "+.3f"),
        " to ".join(span),
        YES_NO[candidate.within_band],
        YES_NO[candidate.gain_holds],
        flag_names(candidate.flags),
    ]
