"""Handing a report to the user: as tables or JSON, and as a page."""

from importlib import import_module
from pathlib import Path
from typing import Any

from paritywatch_cli.display.text import show


def present(kind: str, report: Any, as_json: bool, html: Path | None) -> None:
    """`report` is the kind's report, or its JSON fields."""
    # Only this kind's package is loaded: the others would add a second to an audit.
    display = import_module(f"paritywatch_cli.display.{kind}")
    report = display.REPORT.model_validate(report)
    if html:
        from paritywatch.rendering import render

        html.write_text(render(report), encoding="utf-8")
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        show(*display.parts(report))
