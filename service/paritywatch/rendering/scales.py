"""Scales map values to percentages of a plot, so it can take any width with text at full size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from paritywatch.reporting.estimate import Estimate

_MARGIN = 4
_OFF_SCALE = 2000
"""This position stands for infinity: a line toward it leaves the plot almost vertically."""
_LABEL_GAP = 11
_RATIO_LIMITS = (1.1, 1.25, 1.5, 2, 4, 10, 20, 100, 1e3, 1e6)
_INTERVAL_LIMIT, _VALUE_LIMIT = 4, 20
"""A wider interval or a further value is cut off, since it would shrink the band to a line."""
_TIME_STEPS = (
    *(relativedelta(minutes=n) for n in (1, 5, 15, 30)),
    *(relativedelta(hours=n) for n in (1, 3, 6, 12)),
    *(relativedelta(days=n) for n in (1, 2, 4, 7, 14)),
    *(relativedelta(months=n) for n in (1, 2, 3, 6)),
    *(relativedelta(years=n) for n in (1, 2, 5, 10, 50, 200)),
)
_TIME_TICKS = 4


@dataclass(frozen=True)
class Scale:
    """A scale maps a range of values to positions from 0 to 100, with a margin."""

    low: float
    high: float
    log: bool = False
    ticks: tuple[tuple[float, str], ...] = ()
    """Each tick is a position and its label."""

    def at(self, value: float) -> float:
        """Return a value's position, which is below 0 or above 100 if it is off the scale."""
        if self.log and value <= 0:
            return -_OFF_SCALE
        low, high, value = map(math.log if self.log else _halve, (self.low, self.high, value))
        if high > low:
            share = (value - low) / (high - low)
        else:
            share = 0.5 if value == low else math.copysign(math.inf, value - low)
        return round(min(max(_MARGIN + (100 - 2 * _MARGIN) * share, -_OFF_SCALE), _OFF_SCALE), 2)

    def clamped(self, value: float) -> float:
        """Return a value's position, or the nearest edge if it is off the scale."""
        return min(max(self.at(value), 0), 100)

    def contains(self, value: float) -> bool:
        """Tell whether a value is on the scale."""
        return 0 <= self.at(value) <= 100

    def labeled(self, labels: Iterable[tuple[float, str]]) -> Self:
        """Return the scale with as many of these ticks as fit, preferring the first."""
        ticks: list[tuple[float, str]] = []
        for value, label in labels:
            position = self.at(value)
            if self.contains(value) and all(
                abs(position - taken) >= _LABEL_GAP for taken, _ in ticks
            ):
                ticks.append((position, label))
        return replace(self, ticks=tuple(sorted(ticks)))


def _halve(value: float) -> float:
    """Halve a value, so that the distance between two huge scores does not overflow."""
    return value / 2


def plain(value: float) -> str:
    """Write a tick's label as a plain number."""
    return f"{value:,.10g}".replace("-", "−")


def percentage(value: float) -> str:
    """Write a tick's label as a percentage."""
    return f"{plain(100 * value)}%"


def numbers_in(estimates: Iterable[Estimate]) -> list[float]:
    """Return the values and the intervals' ends that exist."""
    return [n for e in estimates for n in (e.value, e.low, e.high) if n is not None]


def linear_scale(
    values: Iterable[float], label: Callable[[float], str] = plain, edges: Sequence[float] = ()
) -> Scale:
    """Fit a scale to the values and a band's edges, which are labeled before any round number."""
    known = [value for value in (*values, *edges) if math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    rough = max(high / 5 - low / 5, 1e-300)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n >= rough)
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1) if high > low else ()
    ticks = [*edges, *([n * step for n in multiples] or [low])]
    return Scale(low, high).labeled((tick, label(tick)) for tick in ticks)


def ratio_scale(estimates: Sequence[Estimate], band: Sequence[float]) -> Scale:
    """Fit a logarithmic scale, so that half and double lie equally far from parity."""

    values = [estimate.value for estimate in estimates if estimate.value is not None]

    def limit(side: int) -> float:
        def furthest(ratios: Iterable[float]) -> float:
            return max((r if side > 0 else 1 / r for r in ratios if r > 0), default=1)

        needed = max(
            furthest(band) * 1.05,
            min(furthest(numbers_in(estimates)), _INTERVAL_LIMIT),
            min(furthest(values), _VALUE_LIMIT),
        )
        return next((limit for limit in _RATIO_LIMITS if limit >= needed), _RATIO_LIMITS[-1])

    low, high = float(f"{1 / limit(-1):.2g}"), limit(1)
    ticks = (*band, low, high, 1, 2, 0.5, 4, 0.25)
    return Scale(low, high, log=True).labeled((tick, plain(tick)) for tick in ticks)


def judged_scale(judged_on: str, estimates: Sequence[Estimate], band: Sequence[float]) -> Scale:
    """Fit a logarithmic scale to ratios, or a linear one to differences."""
    if judged_on == "ratio":
        return ratio_scale(estimates, band)
    return linear_scale([*numbers_in(estimates), *(2 * edge for edge in band)], edges=band)


def time_scale(times: Sequence[datetime], zone: str) -> Scale:
    """Fit a scale of POSIX timestamps, with ticks at round times in that time zone."""
    first, last = (time.astimezone(ZoneInfo(zone)) for time in (min(times), max(times)))
    scale = Scale(first.timestamp(), last.timestamp())
    if last - first < timedelta(minutes=1):
        return scale.labeled([(scale.low, f"{first.day} {first:%b %Y, %H:%M}")])
    step = next((s for s in _TIME_STEPS if first + s * _TIME_TICKS > last), _TIME_STEPS[-1])
    tick = first.replace(hour=0, minute=0, second=0, microsecond=0)
    tick = tick.replace(month=1, day=1) if step.months or step.years else tick
    ticks = []
    while tick <= last:
        ticks.append((tick.timestamp(), _time_label(tick, step)))
        tick += step
    return scale.labeled(ticks)


def _time_label(tick: datetime, step: relativedelta) -> str:
    if step.months or step.years:
        return f"{tick:%b %Y}"
    return f"{tick:%H:%M}" if tick.hour or tick.minute else f"{tick.day} {tick:%b}"
