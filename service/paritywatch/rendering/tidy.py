"""This module lays out a report as a tidy table, with a row for each estimate.

It follows the report's own structure, so an estimate that is added to a report needs nothing here.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from paritywatch.errors import InputError
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.inputs.roles import CROSS
from paritywatch.rendering.prose import PROSE_FIELDS
from paritywatch.reporting.estimate import Estimate, ends, value_of
from paritywatch.reporting.presentable import Presentable
from paritywatch.schema import Output, did_you_mean

Row = dict[str, Any]

_JUDGMENTS = ("verdict", "status")
_SINGULARS = {"overall": "group", "classes": "class_name", "strata": "stratum"}
_NUMBERS = ("value", "low", "high")


def tidy_table(report: Presentable, section: str | None = None) -> pl.DataFrame:
    """Return a report's estimates, or only those of one section."""
    rows = list(_rows(report, (), {}))
    if section is not None:
        rows = _in_section(rows, section)
    labels = dict.fromkeys(name for about, _, _ in rows for name in about)
    judgments = dict.fromkeys(name for _, _, judged in rows for name in judged)
    names = dict.fromkeys(["section", *labels, "quantity", *_NUMBERS, *judgments])
    merged = [about | judged | estimate for about, estimate, judged in rows]
    types = {"section": pl.String, "quantity": pl.String} | dict.fromkeys(_NUMBERS, pl.Float64)
    return pl.DataFrame(
        pl.Series(name, [row.get(name) for row in merged], types.get(name), strict=False)
        for name in names
    )


def _rows(part: Output, path: tuple[str, ...], about: Row) -> Iterator[tuple[Row, Row, Row]]:
    """Yield what each estimate in `part` is about, its numbers, and how `part` judges it."""
    judged = _judgments(part)
    for field, content in part:
        if isinstance(content, Estimate):
            yield {"section": ".".join(path)} | about, _numbers(field, content), judged
        elif isinstance(content, Output) and field in RATES:
            yield from _rows(content, path, about | {"rate": field})
        elif isinstance(content, Output):
            yield from _rows(content, (*path, field), about | _labels(field, content))
        elif isinstance(content, list):
            for item in content:
                if isinstance(item, Output):
                    labels = _labels(field, item) or _coordinates(item)
                    yield from _rows(item, (*path, field), about | labels)


def _numbers(quantity: str, estimate: Estimate) -> Row:
    """Return an estimate's numbers. An unbounded end is infinite, and what is undefined is null."""
    low, high = (None, None) if estimate.low is None and estimate.high is None else ends(estimate)
    return {"quantity": quantity, "value": value_of(estimate), "low": low, "high": high}


def _labels(field: str, part: Output) -> Row:
    """Return the words that say what a part is about. They hold for everything within it."""
    if isinstance(part, Presentable):
        return {}
    labels: Row = {}
    for name, content in part:
        if name in ("name", "code"):
            labels[_SINGULARS.get(field, field.removesuffix("s"))] = content
        elif name == "columns":
            labels["attribute"] = CROSS.join(content)
        elif name == "deciding" or (isinstance(content, str) and _is_label(name)):
            labels[name] = content
    return labels


def _is_label(name: str) -> bool:
    return name not in (*PROSE_FIELDS, *_JUDGMENTS) and not name.endswith("_id")


def _coordinates(item: Output) -> Row:
    """Return the numbers that tell apart items with no name, such as the points of a curve."""
    return {name: content for name, content in item if type(content) in (int, float)}


def _judgments(part: Output) -> Row:
    """Return a part's verdict and flags. They hold for its own estimates, and for no others."""
    return {
        name: content
        for name, content in part
        if content is not None and (name in _JUDGMENTS or isinstance(content, bool))
    }


def _in_section(rows: list[tuple[Row, Row, Row]], section: str) -> list[tuple[Row, Row, Row]]:
    kept = [row for row in rows if f".{row[0]['section']}".endswith(f".{section}")]
    if not kept:
        names = list(dict.fromkeys(row[0]["section"].rpartition(".")[2] for row in rows))
        hint = did_you_mean(section, names) or f"Its sections are: {', '.join(names) or 'none'}."
        raise InputError(f"This report has no estimates in {section!r}. {hint}")
    return kept
