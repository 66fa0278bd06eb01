"""Numbers and lists as a report's sentences give them."""

import math
from collections.abc import Sequence

_LISTED = 5


def number(value: float, apart_from: Sequence[float] = ()) -> str:
    """To two decimals, or as many more as it takes not to be mistaken for 0 or an edge."""
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    digits = 2
    while digits < 6 and round(value, digits) in (0, *apart_from) and round(value, digits) != value:
        digits += 1
    return f"{value:.{digits}f}"


def percent(share: float) -> str:
    """Whole, or as exact as it takes not to be mistaken for none or all."""
    digits = 0 if 0.1 <= share <= 0.99 or share in (0, 1) else 1
    while digits < 6 and 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{share:.{digits}%}"


def confidence_level(confidence: float) -> str:
    return f"{100 * confidence:.10g}%" if confidence < 0.999 else percent(confidence)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(items: Sequence[str]) -> str:
    """'a, b and c', cut short if there are many."""
    shown = list(items)
    if len(shown) > _LISTED + 1:
        shown[_LISTED:] = [f"{len(shown) - _LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
