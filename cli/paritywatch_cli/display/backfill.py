"""This module shows a backfill's report in a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from paritywatch.monitoring.backfill import BackfillReport
from paritywatch_cli.display.text import plain, table
from paritywatch_cli.reports import moment


def sections(report: BackfillReport) -> Iterator[RenderableType]:
    """Yield the summary, and then the alerts that would have fired."""
    yield plain(report.summary)
    if report.alerts:
        yield table(
            ["kind", "opened", "resolved", "message"],
            (
                [a.kind, moment(a.opened_at), moment(a.resolved_at), a.message]
                for a in report.alerts
            ),
        )
