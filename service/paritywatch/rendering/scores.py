"""This module plots an audit's scores: calibration, decision curves and other thresholds."""

from collections.abc import Sequence

from paritywatch.fairness.report import Attribute, Group, Report
from paritywatch.fairness.score_report import CalibrationBin, DecisionCurvePoint, ScoreQuality
from paritywatch.rendering.audits import PLOTTED_GROUPS, UNBOUNDED
from paritywatch.rendering.filters import decimals, interval, share
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import linear_scale, numbers_in, percentage, ratio_scale
from paritywatch.reporting.estimate import Estimate, ends

_BELOW_ZERO = 0.25
"""A decision curve's axis reaches below 0 by this share of its height above."""


def calibration_plots(attribute: Attribute) -> dict[str, Plot]:
    """Plot a reliability diagram for each of the largest groups, all on the same axes."""
    binned = {name: s.calibration for name, s in _scores(attribute).items() if s.calibration}
    bins = [each for own in binned.values() for each in own]
    highest = max((max(each.mean_score, each.prevalence.value or 0) for each in bins), default=1)
    return {name: _calibration(own, min(1.2 * highest, 1) or 1) for name, own in binned.items()}


def _calibration(bins: Sequence[CalibrationBin], highest: float) -> Plot:
    x, y = linear_scale([0, highest]), linear_scale([0, highest], percentage)
    plot = Plot(x, y, "Mean score", "Prevalence")
    plot.line([(0, 0), (1, 1)], "rule")
    plot.line([(each.mean_score, each.prevalence.value) for each in bins], "trend")
    for each in bins:
        score, prevalence = each.mean_score, each.prevalence
        if prevalence.value is not None:
            plot.line([(score, end) for end in ends(prevalence)], "whisker plain")
            title = (
                f"Scores from {each.start:.3g} to {each.end:.3g}: {share(prevalence.value)} "
                f"({interval(prevalence, 'share')}) of {each.rows:,} rows are positive"
            )
            plot.mark(score, prevalence.value, "plain", title)
    return plot


def decision_curve_plots(attribute: Attribute) -> dict[str, Plot]:
    """Plot each large group's net benefit, beside that of treating everyone and nobody."""
    curves = {name: s.decision_curve for name, s in _scores(attribute).items() if s.decision_curve}
    values = [point.net_benefit.value or 0 for curve in curves.values() for point in curve]
    highest = 1.1 * max(values, default=0)
    if highest <= 0:
        highest = max(numbers_in(p.net_benefit for c in curves.values() for p in c), default=1)
    return {name: _decision_curve(curve, highest) for name, curve in curves.items()}


def _decision_curve(curve: Sequence[DecisionCurvePoint], highest: float) -> Plot:
    x = linear_scale([0, curve[-1].threshold])
    plot = Plot(x, linear_scale([-_BELOW_ZERO * highest, highest]), "Threshold", "Net benefit")
    plot.line([(end, 0) for end in UNBOUNDED], "rule")
    plot.line([(each.threshold, each.treat_all.value) for each in curve], "curve treat_all")
    plot.line([(each.threshold, each.net_benefit.value) for each in curve], "curve")
    for each in curve:
        if (benefit := each.net_benefit).value is not None:
            plot.line([(each.threshold, end) for end in ends(benefit)], "whisker plain")
            figures = f"{decimals(benefit.value)} ({interval(benefit, 'decimals')})"
            plot.mark(each.threshold, benefit.value, "plain", f"At {each.threshold:g}: {figures}")
    return plot


def threshold_in_use(report: Report) -> float | None:
    """Return the threshold of the decisions. A report of version 0.1.0 has it only in its spec."""
    spec = report.provenance.spec
    recorded = spec.prediction or spec.top or spec.task == "regression"
    return report.threshold if recorded else spec.threshold


def threshold_plots(report: Report, attribute: Attribute) -> dict[str, Plot]:
    """Plot ratios against the threshold for each of the largest groups, with a line per rate."""
    spec, drawn = report.provenance.spec, attribute.threshold_curves
    drawn = [curve for curve in drawn if any(ratio is not None for ratio in curve.ratios)]
    names = {curve.group for curve in drawn}
    ratios = [Estimate(value=None, low=r, high=r) for curve in drawn for r in curve.ratios]
    x, y = linear_scale(report.thresholds), ratio_scale(ratios, spec.band)
    plots = {}
    for group in largest([group for group in attribute.groups if group.name in names]):
        plot = plots[group.name] = Plot(x, y, "Threshold", "Ratio")
        plot.shade(UNBOUNDED, spec.band, "band")
        if (in_use := threshold_in_use(report)) is not None:
            plot.line([(in_use, end) for end in UNBOUNDED], "rule")
    for curve in drawn:
        if curve.group in plots:
            points = zip(report.thresholds, curve.ratios, strict=True)
            plots[curve.group].line(points, f"curve {curve.rate}")
    return plots


def _scores(attribute: Attribute) -> dict[str, ScoreQuality]:
    """Return the quality of the scores in each of the largest groups."""
    return {g.name: g.scores for g in largest(attribute.groups) if g.scores and g.rows}


def largest(groups: Sequence[Group]) -> list[Group]:
    """Keep the groups with the most rows, in their original order."""
    kept = {group.name for group in sorted(groups, key=lambda g: -g.rows)[:PLOTTED_GROUPS]}
    return [group for group in groups if group.name in kept]
