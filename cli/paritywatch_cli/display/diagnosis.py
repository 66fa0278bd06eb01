"""This module shows a diagnosis's report."""

from collections.abc import Iterator

from rich.console import Group as Lines
from rich.console import RenderableType

from paritywatch.diagnosis import DiagnosisReport
from paritywatch.diagnosis.report import ExplainedGap
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.format import MISSING, counted, percent, whole_percent
from paritywatch_cli.display.audit import findings
from paritywatch_cli.display.text import plain, status, table

_SHOWN_GAPS, _SHOWN_PARTS = 3, 5


def sections(report: DiagnosisReport) -> Iterator[RenderableType]:
    """Yield the summary, the causes, the gravest gaps, the checks, advice and the findings."""
    yield plain(report.summary, "bold")
    if causes := [(cause.code, cause.description) for cause in report.causes]:
        yield table(["cause", "people affected"], causes)
    yield from map(_gap, report.gaps[:_SHOWN_GAPS])
    if others := report.gaps[_SHOWN_GAPS:]:
        yield plain(f"--json and --html show {counted(len(others), 'further gap')}.", "dim")
    yield table(
        ["check", "status", ""],
        [(check.code, status(check.status), check.message) for check in report.checks],
    )
    if advice := [(c.code, c.advice) for c in report.checks if c.status == "found"]:
        yield table(["check", "what to do"], advice)
    yield from findings(report.findings)


def _gap(gap: ExplainedGap) -> RenderableType:
    own, other = (percent(rate.value or 0) for rate in (gap.group_rate, gap.reference_rate))
    title = (
        f"{gap.attribute}, {rate_words(gap.rate, None)}: {gap.group} {own}, {gap.reference} {other}"
    )
    lines: list[RenderableType] = [plain(title, "bold")]
    if gap.parts:
        rows = [_share(part.name, part.share) for part in gap.largest_parts(_SHOWN_PARTS)]
        if smaller := len(gap.parts[_SHOWN_PARTS:]):
            rows.append([f"({counted(smaller, 'smaller part')})"])
        rows.append(_share("(unexplained)", gap.unexplained))
        lines.append(table(["by feature", "share", "interval"], rows))
    if gap.split:
        rows = [_share(name.replace("_", " "), share) for name, share in gap.split]
        lines.append(table(["by rate", "share", "interval"], rows))
    return Lines(*lines, *(plain(note, "dim") for note in gap.notes))


def _share(name: str, share: Estimate) -> list[str]:
    interval = f"{whole_percent(share.low)} to {whole_percent(share.high)}"
    return [name, whole_percent(share.value), "unbounded" if MISSING in interval else interval]
