"""This module shows a diagnosis's report."""

from collections.abc import Iterator

from rich.console import RenderableType

from paritywatch.diagnosis import DiagnosisReport
from paritywatch_cli.display.audit import findings
from paritywatch_cli.display.text import plain, status, table

REPORT = DiagnosisReport


def sections(report: DiagnosisReport) -> Iterator[RenderableType]:
    """Yield the summary, a row for each check, advice for what was found, and the findings."""
    yield plain(report.summary, "bold")
    yield table(
        ["check", "status", ""],
        [(check.code, status(check.status), check.message) for check in report.checks],
    )
    if advice := [(c.code, c.advice) for c in report.checks if c.status == "found"]:
        yield table(["check", "what to do"], advice)
    yield from findings(report.findings)
