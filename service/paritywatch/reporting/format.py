"""Numbers and lists as text, for a report's sentences, its page and the command line alike."""

import math
import re
from collections.abc import Sequence

MISSING = "–"
"""This stands for a number that does not exist, which must never be shown as 0."""
HIDDEN = -1
"""This stands for a count that `suppress_below` hides, in a field that cannot be null."""
_LISTED = 5
_MOST_DIGITS = 13
_MOST_DIGITS_NEAR_ZERO = 6


def number(
    value: float | None,
    edges: Sequence[float] = (),
    *,
    digits: int = 2,
    signed: bool = False,
    missing: str = MISSING,
) -> str:
    """Write a number with `digits` decimals, or as many more as keep it from being misread.

    It stays on its own side of each of the `edges`, such as a band's, and apart from 0: beside an
    edge of 0.8, 0.7997 is not written as 0.80.
    """
    if value is None or math.isnan(value):
        return missing
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    exact, shown = round(value, _MOST_DIGITS), round(value, digits)
    while digits < _MOST_DIGITS_NEAR_ZERO and value and not shown:
        shown = round(value, digits := digits + 1)
    while digits < _MOST_DIGITS and _changes_side(exact, shown, edges):
        shown = round(value, digits := digits + 1)
    return f"{value:{'+' if signed else ''}.{digits}f}"


def _changes_side(exact: float, shown: float, edges: Sequence[float]) -> bool:
    low, high = (exact, shown) if exact < shown else (shown, exact)
    return low < high and any(low <= edge <= high for edge in edges)


def quantity(value: float | None, edges: Sequence[float] = (), *, signed: bool = False) -> str:
    """Write a number in the user's units, such as a cost, with three significant digits or more."""
    if value is None or not math.isfinite(value):
        return number(value)
    digits = decimals_for(max(map(abs, [value, *edges])))
    whole, point, decimals = number(value, edges, digits=digits, signed=signed).partition(".")
    return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole) + point + decimals


def decimals_for(value: float) -> int:
    """Return how many decimals show three significant digits of a number."""
    return min(max(2 - math.floor(math.log10(abs(value) or 100)), 0), _MOST_DIGITS)


def integer(count: int) -> str:
    """Write a count with thousands separators, or say that it is hidden."""
    return "hidden" if count == HIDDEN else f"{count:,}"


def yes_no(answer: bool | None) -> str:
    """Write an answer that may be unknown."""
    return {True: "yes", False: "no", None: MISSING}[answer]


def percent(share: float) -> str:
    """Write a whole percentage, or a more exact one where it could be mistaken for none or all."""
    digits = 0 if 0.1 <= share <= 0.99 or share in (0, 1) else 1
    while digits < 6 and 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{share:.{digits}%}"


def whole_percent(share: float | None) -> str:
    """Write a share of a whole, which may be negative or above 1, as a whole percentage."""
    return MISSING if share is None else f"{round(100 * share):,}%".replace("-", "−")


def confidence_level(confidence: float) -> str:
    """Write a confidence level as a percentage."""
    return f"{100 * confidence:.10g}%" if confidence < 0.999 else percent(confidence)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(items: Sequence[str]) -> str:
    """Write 'a, b and c', cut short if there are many items."""
    shown = list(items)
    if len(shown) > _LISTED + 1:
        shown[_LISTED:] = [f"{len(shown) - _LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
