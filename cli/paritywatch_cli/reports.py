"""This module prints reports and resources as tables or JSON, and writes reports as pages."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from typer import Exit

from paritywatch.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from paritywatch.fairness.report import Report
    from paritywatch.reporting.presentable import Presentable

M = TypeVar("M", bound="BaseModel")

Columns = Mapping[str, Callable[[M], object]]
"""Each column of a table has a heading, and a function that takes its cell from a resource."""

_PASSING = {"unfair": {"fair", "inconclusive", "undefined"}, "inconclusive": {"fair"}}


def check_form(form: str, html: Path | None) -> None:
    """Refuse a form for which no page is written, before any work is done."""
    if form != "full" and html is None:
        raise InputError("--form chooses the page that --html writes. Add --html OUT.")


def present(
    kind: str, report: "Presentable", as_json: bool, html: Path | None, form: str = "full"
) -> None:
    """Print a report of that kind, and write its page if `html` names a file."""
    if html:
        html.write_text(report.to_html(form), encoding="utf-8")
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        from paritywatch_cli.display.text import show

        # Only this kind's display is imported, since the others would add a second to an audit.
        show(*import_module(f"paritywatch_cli.display.{kind}").sections(report))


def present_audit(
    report: "Report", as_json: bool, html: Path | None, fail_on: str | None, form: str = "full"
) -> None:
    """Present an audit's report, and exit with 1 if its verdict does not pass `fail_on`."""
    present("audit", report, as_json, html, form)
    if fail_on and report.verdict not in _PASSING[fail_on]:
        raise Exit(1)


def moment(time: datetime | None) -> str:
    """Write a time for a table, to the minute."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time else ""


def print_list(items: Iterable[M], columns: Columns[M], as_json: bool = False) -> None:
    """Print resources as a JSON array, or as a table."""
    if as_json:
        print(json.dumps([item.model_dump(mode="json") for item in items], indent=2))
        return
    from paritywatch_cli.display.text import show, table

    cells = ([cell(item) for cell in columns.values()] for item in items)
    show(table(list(columns), (["" if each is None else each for each in row] for row in cells)))


def print_one(item: M, columns: Columns[M], as_json: bool = False) -> None:
    """Print a resource as a JSON object, or as one row of its list's table."""
    if as_json:
        print(item.model_dump_json(indent=2))
    else:
        print_list([item], columns)
