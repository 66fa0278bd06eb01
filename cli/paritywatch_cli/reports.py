"""Handing a report to the user: as tables or JSON, and as a page."""

from pathlib import Path

from paritywatch.fairness.report import Report
from paritywatch_cli.display.audit import audit_parts
from paritywatch_cli.display.text import show


def parse_report(kind: str, fields: object) -> Report:
    return Report.model_validate(fields)


def present(report: Report, as_json: bool, html: Path | None) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        show(*audit_parts(report))
