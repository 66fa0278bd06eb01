"""This module prints a report as tables or JSON, and writes it as an HTML page."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from rich.console import RenderableType

from paritywatch_cli.display.text import show


def present(kind: str, report: Any, as_json: bool, html: Path | None) -> Any:
    """Print a report of that kind, given as a model or as its JSON fields, and return the model."""
    model, sections = _display(kind)
    report = model.model_validate(report)
    if html:
        from paritywatch.rendering import render

        html.write_text(render(report), encoding="utf-8")
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        show(*sections(report))
    return report


def _display(kind: str) -> tuple[type[BaseModel], Callable[[Any], Iterator[RenderableType]]]:
    """Import only this kind's display, since the others would add a second to an audit."""
    if kind == "audit":
        from paritywatch_cli.display import audit

        return audit.REPORT, audit.sections
    if kind == "mitigation":
        from paritywatch_cli.display import mitigation

        return mitigation.REPORT, mitigation.sections
    if kind == "diagnosis":
        from paritywatch_cli.display import diagnosis

        return diagnosis.REPORT, diagnosis.sections
    from paritywatch_cli.display import study

    return study.REPORT, study.sections
