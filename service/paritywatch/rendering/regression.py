"""This module arranges what only a regression's page has, such as outcomes against scores."""

from collections.abc import Sequence

from paritywatch.fairness.regression_report import OutcomeBin
from paritywatch.fairness.report import Attribute, Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.rendering.filters import interval, quantity
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import linear_scale
from paritywatch.rendering.scores import largest
from paritywatch.reporting.estimate import ends

_ROOM = 0.1
"""The vertical axis reaches past the means by this share of their range, to show the intervals."""


def fair_differences(report: Report) -> list[float] | None:
    """Return the band of the measures that are judged in the outcome's units, if there are any."""
    comparisons = (each for attribute in report.attributes for each in attribute.comparisons)
    return next((each.band for each in comparisons if each.tolerance), None)


def outcome_plots(attribute: Attribute, spec: AuditSpec) -> dict[str, Plot]:
    """Plot each large group's mean outcome by score, beside the reference's, on the same axes."""
    curves = {g.name: g.outcomes.by_score for g in attribute.groups if g.outcomes}
    shown = [group.name for group in largest(attribute.groups) if curves.get(group.name)]
    bins = [each for name in shown for each in curves[name]]
    if not bins:
        return {}
    scores, outcomes = [each.mean_score for each in bins], [_outcome(each) for each in bins]
    low, high = min(outcomes), max(outcomes)
    room = _ROOM * (high - low)
    bottom = max(low - room, 0) if low >= 0 else low - room
    x, y = linear_scale(scores), linear_scale([bottom, high + room])
    plots = {}
    for name in shown:
        plot = plots[name] = Plot(x, y, f"Mean {spec.score_column}", f"Mean {spec.label}")
        if spec.score is None:
            plot.line([(end, end) for end in (x.low, x.high)], "rule")
        if name != attribute.reference:
            plot.line(_points(curves.get(attribute.reference or "", [])), "curve reference")
        _draw(plot, curves[name])
    return plots


def _draw(plot: Plot, bins: Sequence[OutcomeBin]) -> None:
    plot.line(_points(bins), "trend")
    for each in bins:
        outcome = each.mean_outcome
        plot.line([(each.mean_score, end) for end in ends(outcome)], "whisker plain")
        title = (
            f"Around {quantity(each.mean_score)}: a mean of {quantity(outcome.value)} "
            f"({interval(outcome, 'quantity')}) in {each.rows:,} rows"
        )
        plot.mark(each.mean_score, _outcome(each), "plain", title)


def _points(bins: Sequence[OutcomeBin]) -> list[tuple[float, float]]:
    return [(each.mean_score, _outcome(each)) for each in bins]


def _outcome(each: OutcomeBin) -> float:
    return each.mean_outcome.value or 0
