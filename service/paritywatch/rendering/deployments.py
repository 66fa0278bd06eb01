"""This module plots a deployment's history over time, for each group and criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise

from paritywatch.monitoring.overview import (
    Alert,
    AuditedWindow,
    DeploymentOverview,
    Point,
    Series,
)
from paritywatch.monitoring.periods import before
from paritywatch.rendering.audits import PLOTTED_GROUPS, UNBOUNDED
from paritywatch.rendering.filters import FILTERS, interval, is_measured, local_time
from paritywatch.rendering.group_history import Trend, reference_of, trends
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import Scale, judged_scale, time_scale
from paritywatch.reporting.estimate import Estimate, ends, value_of
from paritywatch.reporting.tones import tone

_MARKED_POINTS = 40
"""More marks than this would hide each other."""
_PRIORITY = ("unfair", "inconclusive", "fair", "undefined")


@dataclass(frozen=True)
class Panel:
    """This is the plot of one group and criterion, with its latest estimate."""

    series: Series
    latest: Estimate
    plot: Plot


@dataclass(frozen=True)
class GroupPlots:
    """These are one group's plots: against the reference, and of its own figures."""

    panels: list[Panel]
    trends: list[Trend]
    reference: str | None


@dataclass(frozen=True)
class Timeline:
    """A timeline holds the windows of one schedule, or those that were audited on demand."""

    schedule_id: str | None
    windows: list[AuditedWindow]
    everyone: list[Trend]
    groups: list[GroupPlots]
    groups_left_out: int
    versions: list[AuditedWindow]
    """In these windows, another model version first fills a whole window."""


def timelines(overview: DeploymentOverview) -> Iterator[Timeline]:
    """Yield a timeline for each schedule, and last one for the audits that had none."""
    history, zone = overview.history, overview.deployment.timezone
    schedule_ids = {window.schedule_id for window in history.windows}
    for schedule_id in sorted(schedule_ids, key=lambda id: (id is None, id)):
        windows = [window for window in history.windows if window.schedule_id == schedule_id]
        series = [each for each in history.series if each.schedule_id == schedule_id]
        groups = [list(each) for _, each in groupby(series, lambda s: (s.attribute, s.group))]
        groups.sort(key=lambda lines: _priority(overview, lines))
        x = time_scale([window.window.end for window in windows], zone)
        known = [window for window in windows if window.model_version]
        versions = [new for old, new in pairwise(known) if old.model_version != new.model_version]
        plots = [
            GroupPlots(
                _panels(overview, lines, x, versions),
                *_trends(overview, (schedule_id, lines[0].attribute, lines[0].group), x, versions),
            )
            for lines in groups[:PLOTTED_GROUPS]
        ]
        everyone, _ = _trends(overview, (schedule_id, None, None), x, versions)
        yield Timeline(schedule_id, windows, everyone, plots, len(groups) - len(plots), versions)


def _trends(
    overview: DeploymentOverview,
    topic: tuple[str | None, ...],
    x: Scale,
    versions: Sequence[AuditedWindow],
) -> tuple[list[Trend], str | None]:
    """Plot a group's own figures, shaded where a rate has drifted, and name its reference."""
    every = overview.history.groups
    own = next((s for s in every if (s.schedule_id, s.attribute, s.group) == topic), None)
    if own is None:
        return [], None
    reference = reference_of(own, every)
    found = list(trends(own, reference, x))
    for trend in found:
        drifted = [
            alert
            for alert in overview.alerts
            for shift in alert.shifts
            if (alert.schedule_id, shift.attribute, shift.group, shift.rate)
            == (*topic, trend.measure.rate)
        ]
        _mark_events(overview, trend.plot, drifted, versions)
    return found, reference.group if reference else None


def _mark_events(
    overview: DeploymentOverview,
    plot: Plot,
    alerts: Sequence[Alert],
    versions: Sequence[AuditedWindow],
) -> None:
    for start, end in dict.fromkeys(_span(overview, alert) for alert in alerts):
        if start <= plot.x.high and end >= plot.x.low:
            plot.shade((start, end), UNBOUNDED, "alert")
            plot.line([(start, edge) for edge in UNBOUNDED], "alert")
    for window in versions:
        plot.line([(window.window.end.timestamp(), edge) for edge in UNBOUNDED], "rule")
    for change in overview.deployment.changes:
        if plot.x.low <= (time := change.effective_from.timestamp()) <= plot.x.high:
            plot.line([(time, edge) for edge in UNBOUNDED], "change")


def _priority(overview: DeploymentOverview, lines: Sequence[Series]) -> tuple[bool, int]:
    calm = all(alert.status != "open" for alert in _alerts_on(overview, lines[0]))
    return calm, min(_PRIORITY.index(line.points[-1].verdict) for line in lines)


def _alerts_on(overview: DeploymentOverview, series: Series) -> list[Alert]:
    """Return the alerts on a series' group, but for those on drift, which a ratio does not show."""
    topic = series.schedule_id, series.attribute, series.group
    alerts = (alert for alert in overview.alerts if not alert.shifts)
    return [a for a in alerts if (a.schedule_id, a.attribute, a.group) == topic]


def _panels(
    overview: DeploymentOverview,
    lines: Sequence[Series],
    x: Scale,
    versions: Sequence[AuditedWindow],
) -> list[Panel]:
    """Plot each criterion of one group. Its ratios share a scale."""
    panels = []
    for series in lines:
        alike = [line for line in lines if line.band == series.band]
        estimates = [_judged(line, point) for line in alike for point in line.points]
        y = judged_scale(series.judged_on, estimates, series.band)
        plot = Plot(x, y, "", series.judged_on.capitalize())
        _shade_band(plot, series)
        _mark_events(overview, plot, _alerts_on(overview, series), versions)
        _draw(plot, series, overview.deployment.timezone)
        panels.append(Panel(series, _judged(series, series.points[-1]), plot))
    return panels


def _shade_band(plot: Plot, series: Series) -> None:
    """Shade the fair values. A regression's signed measure has a band for each window."""
    own = [point for point in series.points if point.tolerance]
    if not own:
        plot.shade(UNBOUNDED, series.band, "band")
        return
    times = [point.window.end.timestamp() for point in own]
    edges = [UNBOUNDED[0], *((a + b) / 2 for a, b in pairwise(times)), UNBOUNDED[1]]
    for point, span in zip(own, pairwise(edges), strict=True):
        plot.shade(span, _band(series, point), "band")


def _band(series: Series, point: Point) -> list[float]:
    return [-point.tolerance, point.tolerance] if point.tolerance else series.band


def form(series: Series) -> str:
    """Name the filter that writes a series' values."""
    return "quantity" if any(point.tolerance for point in series.points) else "number"


def _judged(series: Series, point: Point) -> Estimate:
    return point.ratio if series.judged_on == "ratio" else point.difference


def _draw(plot: Plot, series: Series, zone: str) -> None:
    few, trend = len(series.points) <= _MARKED_POINTS, []
    written = form(series)
    for point in series.points:
        time, judged = point.window.end.timestamp(), _judged(series, point)
        value = None if point.verdict == "undefined" else value_of(judged)
        trend.append((time, value))
        if point.verdict != "undefined" and is_measured(judged):
            plot.line([(time, end) for end in ends(judged)], f"whisker {tone(point.verdict)}")
        if value is not None and (few or point is series.points[-1] or not plot.y.contains(value)):
            band = _band(series, point)
            title = (
                f"{local_time(point.window.end, zone)}: {FILTERS[written](value, band)} "
                f"({interval(judged, written, band)}), {point.verdict}"
            )
            plot.mark(time, value, tone(point.verdict), title)
    plot.line(trend, "trend")


def _span(overview: DeploymentOverview, alert: Alert) -> tuple[float, float]:
    """Return the ends of the windows that opened and resolved an alert.

    The axis is of the windows' ends, which a schedule's delay puts earlier than the alert's own
    times.
    """
    window_ends = {each.audit_id: each.window.end for each in overview.history.windows}
    schedule = next((s for s in overview.schedules if s.id == alert.schedule_id), None)

    def window_end(audit_id: str | None, time: datetime) -> float:
        # A revision has replaced the audit, or the history leaves it out.
        guess = before(time, schedule.delay, schedule.timezone) if schedule else time
        return window_ends.get(audit_id or "", guess).timestamp()

    shown_by = [each.window.end.timestamp() for each in (*alert.breaches, *alert.shifts)]
    start = min([window_end(alert.opened_by, alert.opened_at), *shown_by])
    if alert.resolved_at is None:
        return start, UNBOUNDED[1]
    return start, max(start, window_end(alert.resolved_by, alert.resolved_at))
