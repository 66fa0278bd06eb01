"""This module arranges an audit's comparisons for its page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.report import Attribute, Comparison, StrataDetail, Stratum
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.rendering.filters import is_measured
from paritywatch.rendering.forest import ForestAxis
from paritywatch.rendering.scales import judged_scale
from paritywatch.reporting.estimate import Estimate

PLOTTED_GROUPS = 24
UNBOUNDED = (-math.inf, math.inf)
_NO_SHARES = ("false_negatives_per_false_positive", "error_balance", "informedness", "auc")


@dataclass(frozen=True)
class RateBlock:
    """This is the forest plot of every group on one rate, shared by the criteria that use it."""

    first: Disparity
    axis: ForestAxis
    criteria: dict[str, None] = field(default_factory=dict)
    groups: dict[str, Disparity] = field(default_factory=dict)

    @property
    def has_one_reference_rate(self) -> bool:
        """Whether all groups are compared with one rate. An adjusted rate differs by pair."""
        return len({each.component.reference_rate.value for each in self.groups.values()}) == 1


@dataclass(frozen=True)
class StrataForest:
    """This is the forest plot of one comparison in its strata."""

    axis: ForestAxis
    adjusted: Estimate
    unadjusted: Estimate
    within: list[tuple[Stratum, Estimate]]


def rate_form(rate: RateName) -> str:
    """Name the filter that writes a rate."""
    if RATES[rate].is_mean:
        return "quantity"
    return "number" if rate in _NO_SHARES else "share"


def judged_form(rate: RateName, judged_on: str) -> str:
    """Name the filter that writes a rate's ratio or difference."""
    return "quantity" if RATES[rate].is_mean and judged_on == "difference" else "number"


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


def verdict_grid(comparisons: Iterable[Comparison]) -> dict[str, dict[str, Comparison]]:
    """Return each group's comparisons by criterion. The most favored group lacks some."""
    grid: dict[str, dict[str, Comparison]] = {}
    for comparison in comparisons:
        grid.setdefault(comparison.group, {})[comparison.criterion] = comparison
    return grid


def rate_blocks(attribute: Attribute, comparisons: Sequence[Comparison]) -> list[RateBlock]:
    """Make a block for each rate. All ratios share one axis, so their lengths can be compared."""
    shown = components(attribute, comparisons)
    axes = {
        band: axis_for([each for each in shown if tuple(each.comparison.band) == band])
        for band in {tuple(each.band) for each in comparisons}
    }
    blocks: dict[str, RateBlock] = {}
    for disparity in shown:
        comparison = disparity.comparison
        axis = axes[tuple(comparison.band)]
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


def stratified(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Return the adjusted comparisons, keeping one for each group and rate."""
    distinct = {(c.group, c.rate, c.class_name): c for c in comparisons if c.strata}
    return list(distinct.values())[:PLOTTED_GROUPS]


def strata_forest(comparison: Comparison, detail: StrataDetail) -> StrataForest:
    """Lay out a comparison's adjusted and unadjusted gap, and each stratum's own, on one axis."""
    kind, band = comparison.judged_on, FairnessBand.used_by(comparison)
    adjusted, unadjusted = getattr(comparison, kind), getattr(detail, f"unadjusted_{kind}")
    within = [(stratum, getattr(stratum, kind)) for stratum in detail.strata]
    scale = judged_scale(kind, [adjusted, unadjusted, *(gap for _, gap in within)], band.edges)
    return StrataForest(ForestAxis(scale, band.edges, band.parity), adjusted, unadjusted, within)
