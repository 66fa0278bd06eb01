"""These Jinja filters write numbers and names for a page. A missing value is a dash, never 0."""

import json
import math
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from paritywatch.reporting import format as text
from paritywatch.reporting.estimate import Estimate, ends, value_of
from paritywatch.reporting.format import MISSING, integer, whole_percent, yes_no
from paritywatch.reporting.tones import tone


def number(value: float | None, band: Sequence[float] = ()) -> str:
    """Write a number with as many digits as keep it on its own side of the band's edges."""
    if value is None:
        return MISSING
    plain = f"{value:.3g}" if abs(value) >= 1e6 else text.number(value, band)
    return plain.replace("inf", "∞").replace("-", "−")


def quantity(value: float | None, band: Sequence[float] = ()) -> str:
    """Write a number in the user's units, such as a cost."""
    if value is None or abs(value) >= 1e12:
        return number(value)
    return text.quantity(value, band).replace("-", "−")


def share(value: float | None) -> str:
    """Write a proportion as a percentage."""
    if value is None:
        return MISSING
    return f"{value:.1%}" if 0.001 <= value <= 0.999 else text.percent(value)


def points(change: float | None) -> str:
    """Write a difference between proportions in percentage points."""
    if change is None:
        return MISSING
    return f"{100 * change:+.1f}".replace("-", "−") if change else "0.0"


def decimals(value: float | None) -> str:
    """Write a number with at least three decimals."""
    return text.number(value, digits=3).replace("-", "−")


def tenths(value: float | None) -> str:
    """Write a number with at least one decimal."""
    return text.number(value, digits=1).replace("-", "−")


def signed(count: int | None) -> str:
    """Write a change in a count, with its sign."""
    return MISSING if count is None else f"{count:+,}".replace("-", "−") if count else "0"


def exact(value: float | None) -> str:
    """Write a setting at full precision, since a reader may copy it."""
    return MISSING if value is None else repr(value).removesuffix(".0")


def is_measured(estimate: Estimate) -> bool:
    """Tell whether an estimate has a value or an end of its interval."""
    return (estimate.value, estimate.low, estimate.high) != (None, None, None)


def interval(estimate: Estimate, form: str = "number", *band: Sequence[float]) -> str:
    """Write a confidence interval, with the filter named `form` for each end."""
    if not is_measured(estimate):
        return ""
    if estimate.low is None and estimate.high is None:
        return "unbounded"
    low, high = (
        FILTERS[form](end, *band) if math.isfinite(end) else number(end) for end in ends(estimate)
    )
    return f"{low.removesuffix('%')} to {high}"


def words(name: str) -> str:
    """Write one of our own identifiers with spaces. Users' names are never reworded."""
    return name.replace("_", " ")


def upper_first(phrase: str) -> str:
    """Capitalize the first letter, and leave the rest as it is."""
    return phrase[:1].upper() + phrase[1:]


def settings(spec: BaseModel) -> dict[str, str]:
    """Return the fields that are not empty, each as the JSON that would set it."""
    fields = spec.model_dump(mode="json", exclude_none=True).items()
    return {name: json.dumps(v, ensure_ascii=False) for name, v in fields if v not in ([], {})}


def local_time(time: datetime | None, zone: str) -> str:
    """Write a time to the minute, in that time zone."""
    return MISSING if time is None else f"{time.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}"


def impact_ratio(ratio: float | None) -> str:
    """Write a ratio to three decimals, or more if it would be rounded onto four fifths."""
    return text.number(ratio, [0.8], digits=3)


def people(count: float | None) -> str:
    """Write an estimated number of people as a whole number."""
    return MISSING if count is None else f"{round(count):,}".replace("-", "−")


_NUMBER_FILTERS = (
    number,
    quantity,
    whole_percent,
    share,
    points,
    decimals,
    tenths,
    signed,
    exact,
    integer,
    impact_ratio,
    people,
    interval,
    value_of,
)
_TEXT_FILTERS = (words, upper_first, tone, yes_no, settings, local_time)
FILTERS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (*_NUMBER_FILTERS, *_TEXT_FILTERS)}
