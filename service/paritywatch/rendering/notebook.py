"""This module shows a report in a notebook or at a prompt."""

from html import escape
from typing import Any

from paritywatch.reporting.option_findings import gathered_findings
from paritywatch.reporting.presentable import Presentable

_HEADLINE_FIELDS = ("verdict", "criterion", "recommended")
_FRAME_STYLE = (
    "width:100%;height:42rem;box-sizing:border-box;border:1px solid #8884;resize:vertical"
)


def framed(page: str, fallback: str) -> str:
    """Put a page in a frame of its own, so that no style passes between it and the notebook.

    A viewer that removes frames, as Jupyter does from an untrusted notebook, shows the `fallback`.
    """
    attributes = f'title="paritywatch report" sandbox="" style="{_FRAME_STYLE}"'
    return f'<div><iframe {attributes} srcdoc="{escape(page)}">{escape(fallback)}</iframe></div>'


def outline(report: Presentable) -> dict[str, Any]:
    """Return the few facts that a report's `repr` shows."""
    fields = dict(report)
    facts = {name: fields[name] for name in _HEADLINE_FIELDS if name in fields}
    if "checks" in fields:
        facts["found"] = [check.code for check in fields["checks"] if check.status == "found"]
    return facts | {"warnings": list(dict.fromkeys(code for code, _ in _warnings(report)))}


def conclusion(report: Presentable) -> str:
    """Return a report's conclusion in words, with every warning that qualifies it."""
    fields = dict(report)
    lines = [f"{name.capitalize()}: {fields[name]}" for name in _HEADLINE_FIELDS if name in fields]
    lines += [fields[name] for name in ("summary", "reason") if name in fields]
    return "\n".join([*lines, *(f"Warning: {message}" for _, message in _warnings(report))])


def _warnings(report: Presentable) -> list[tuple[str, str]]:
    """Return each warning's code and message."""
    warnings = (each for each in gathered_findings(report) if each.severity == "warning")
    remarks = [*dict(report).get("flags", ()), *warnings]
    return list(dict.fromkeys((remark.code, remark.message) for remark in remarks))
