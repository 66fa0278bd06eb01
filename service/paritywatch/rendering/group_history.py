"""This module plots a group's own rates, volume and label coverage, beside the reference's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from paritywatch.fairness.metrics.rates import RATES, Proportion, RateName
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.monitoring.overview import GroupPoint, GroupSeries
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import Scale, linear_scale, percentage, plain
from paritywatch.reporting.format import HIDDEN, MISSING, number, percent, quantity


@dataclass(frozen=True)
class Measure:
    """This is a number that each window has for a group, with the way to write it."""

    title: str
    of: Callable[[GroupPoint], float | None]
    write: Callable[[float], str]
    rate: RateName | None = None


@dataclass(frozen=True)
class Trend:
    """This is the plot of one measure, with its latest values as text."""

    measure: Measure
    latest: str
    plot: Plot


def trends(own: GroupSeries, reference: GroupSeries | None, x: Scale) -> Iterator[Trend]:
    """Yield a plot for each measure that the group has in some window."""
    lines = {"curve": own} | ({"curve reference": reference} if reference else {})
    for measure in _measures(own):
        values = {style: list(map(measure.of, line.points)) for style, line in lines.items()}
        known = [value for line in values.values() for value in line if value is not None]
        if not any(value is not None for value in values["curve"]):
            continue
        # From zero, so that noise does not look like a change.
        y = linear_scale([0, *known], percentage if measure.write is percent else plain)
        plot = Plot(x, y, "", "")
        for style, line in values.items():
            plot.line(zip((p.window.end.timestamp() for p in own.points), line, strict=True), style)
        if (last := values["curve"][-1]) is not None:
            plot.mark(own.points[-1].window.end.timestamp(), last, "plain", "")
        latest = [
            MISSING if line[-1] is None else measure.write(line[-1]) for line in values.values()
        ]
        yield Trend(measure, " against ".join(latest), plot)


def reference_of(own: GroupSeries, every: Sequence[GroupSeries]) -> GroupSeries | None:
    """Return the series of the group that was last the reference, unless it is `own` itself."""
    peers = [s for s in every if (s.schedule_id, s.attribute) == (own.schedule_id, own.attribute)]
    for place in reversed(range(len(own.points))):
        for series in peers:
            if series.points[place].is_reference:
                return None if series is own else series
    return None


def _measures(series: GroupSeries) -> Iterator[Measure]:
    rates = ((each.rate, each.class_name) for point in series.points for each in point.rates)
    yield from (_rate(*key) for key in dict.fromkeys(rates))
    yield Measure("predictions", _volume, lambda rows: f"{rows:,.0f}")
    yield Measure("share with an outcome", lambda point: point.label_coverage, percent)


def _volume(point: GroupPoint) -> int | None:
    return None if point.rows == HIDDEN else point.rows


def _rate(rate: RateName, class_name: str | None) -> Measure:
    def value(point: GroupPoint) -> float | None:
        own = (each for each in point.rates if (each.rate, each.class_name) == (rate, class_name))
        return next((each.estimate.value for each in own), None)

    write: Callable[[float], str] = quantity if RATES[rate].is_mean else number
    if isinstance(RATES[rate].formula, Proportion):
        write = percent
    return Measure(rate_words(rate, class_name), value, write, rate)
