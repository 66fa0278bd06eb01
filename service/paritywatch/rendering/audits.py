"""This module arranges an audit's comparisons and scores for its page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Attribute, Comparison, Group, Report
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.rendering.filters import interval, is_measured, share
from paritywatch.rendering.forest import ForestAxis
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import judged_scale, linear_scale, percentage, ratio_scale
from paritywatch.reporting.estimate import Estimate, ends

PLOTTED_GROUPS = 24
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class RateBlock:
    """This is the forest plot of every group on one rate, shared by the criteria that use it."""

    first: Disparity
    axis: ForestAxis
    criteria: dict[str, None] = field(default_factory=dict)
    groups: dict[str, Disparity] = field(default_factory=dict)


def components(attribute: Attribute, comparisons: Iterable[Comparison]) -> list[Disparity]:
    """Return each rate of each comparison, even one whose verdict is `undefined`."""
    return [Disparity(attribute, each, rate) for each in comparisons for rate in each.components]


def axis_for(shown: Sequence[Disparity]) -> ForestAxis:
    """Return an axis that fits these disparities, which are all ratios or all differences."""
    band = FairnessBand.used_by(shown[0].comparison)
    scale = judged_scale(band.judged_on, [disparity.judged for disparity in shown], band.edges)
    return ForestAxis(scale, band.edges, band.parity)


def compared(attribute: Attribute, *, deciding: bool) -> list[Comparison]:
    """Return the deciding comparisons or the others, without an intersection's empty groups."""
    empty = {group.name for group in attribute.groups if not group.rows}
    return [c for c in attribute.comparisons if c.deciding == deciding and c.group not in empty]


def verdict_grid(comparisons: Iterable[Comparison]) -> dict[str, list[Comparison]]:
    """Return each group's comparisons, one for each criterion."""
    grid: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        grid.setdefault(comparison.group, []).append(comparison)
    return grid


def rate_blocks(attribute: Attribute, comparisons: Sequence[Comparison]) -> list[RateBlock]:
    """Make a block for each rate. All ratios share one axis, so their lengths can be compared."""
    shown = components(attribute, comparisons)
    axes = {
        kind: axis_for([each for each in shown if each.comparison.judged_on == kind])
        for kind in {each.judged_on for each in comparisons}
    }
    blocks: dict[str, RateBlock] = {}
    for disparity in shown:
        comparison = disparity.comparison
        axis = axes[comparison.judged_on]
        block = blocks.setdefault(disparity.rate_words, RateBlock(disparity, axis))
        block.criteria[CRITERIA[comparison.criterion].words] = None
        # The first criterion has this rate alone, so its correction is the rate's own.
        block.groups.setdefault(comparison.group, disparity)
    return list(blocks.values())


def measured(results: Sequence[object], headers: Mapping[str, str]) -> dict[str, str]:
    """Keep the headers of the fields, like `rates.f1`, that any group or class has a value for."""

    def has(result: object, path: str) -> bool:
        part, name = path.split(".")
        estimate = getattr(getattr(result, part, None), name, None)
        return estimate is not None and is_measured(estimate)

    return {path: headers[path] for path in headers if any(has(each, path) for each in results)}


def calibration_plots(attribute: Attribute) -> dict[str, Plot]:
    """Plot a reliability diagram for each of the largest groups."""
    binned = [group for group in attribute.groups if group.scores and group.scores.calibration]
    return {group.name: _calibration(group) for group in _largest(binned)}


def _calibration(group: Group) -> Plot:
    bins = group.scores.calibration if group.scores else []
    plot = Plot(linear_scale([0, 1]), linear_scale([0, 1], percentage), "Mean score", "Prevalence")
    plot.line([(0, 0), (1, 1)], "rule")
    plot.line([(each.mean_score, each.prevalence.value) for each in bins], "trend")
    for each in bins:
        score, prevalence = each.mean_score, each.prevalence
        if prevalence.value is not None:
            plot.line([(score, end) for end in ends(prevalence)], "whisker plain")
            title = (
                f"Scores from {each.start:g} to {each.end:g}: {share(prevalence.value)} "
                f"({interval(prevalence, 'share')}) of {each.rows:,} rows are positive"
            )
            plot.mark(score, prevalence.value, "plain", title)
    return plot


def threshold_plots(report: Report, attribute: Attribute) -> dict[str, Plot]:
    """Plot ratios against the threshold for each of the largest groups, with a line per rate."""
    spec, drawn = report.provenance.spec, attribute.threshold_curves
    drawn = [curve for curve in drawn if any(ratio is not None for ratio in curve.ratios)]
    names = {curve.group for curve in drawn}
    ratios = [Estimate(value=None, low=r, high=r) for curve in drawn for r in curve.ratios]
    x, y = linear_scale(report.thresholds), ratio_scale(ratios, spec.band)
    plots = {}
    for group in _largest([group for group in attribute.groups if group.name in names]):
        plot = plots[group.name] = Plot(x, y, "Threshold", "Ratio")
        plot.shade(UNBOUNDED, spec.band, "band")
        if spec.prediction is None:
            plot.line([(spec.threshold, end) for end in UNBOUNDED], "rule")
    for curve in drawn:
        if curve.group in plots:
            points = zip(report.thresholds, curve.ratios, strict=True)
            plots[curve.group].line(points, f"curve {curve.rate}")
    return plots


def _largest(groups: Sequence[Group]) -> list[Group]:
    """Keep the groups with the most rows, in their original order."""
    kept = {group.name for group in sorted(groups, key=lambda g: -g.rows)[:PLOTTED_GROUPS]}
    return [group for group in groups if group.name in kept]
