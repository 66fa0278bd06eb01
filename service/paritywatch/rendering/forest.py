"""This module lays out the rows of a forest plot: an estimate and its interval against a band."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from paritywatch.rendering.filters import is_measured
from paritywatch.rendering.scales import Scale, linear_scale, numbers_in, percentage, ratio_scale
from paritywatch.reporting.estimate import Estimate, ends

if TYPE_CHECKING:
    from paritywatch.diagnosis.report import Evidence


@dataclass(frozen=True)
class ForestAxis:
    """The rows of one forest plot share this scale, band and line of parity."""

    scale: Scale
    band: Sequence[float]
    parity: float | None


@dataclass(frozen=True)
class IntervalBar:
    """These are an estimate's positions. An arrow shows that the interval runs off the scale."""

    start: float
    end: float
    arrow_at_start: bool
    arrow_at_end: bool
    value: float | None


def interval_bar(estimate: Estimate, axis: ForestAxis) -> IntervalBar | None:
    """Place an estimate on an axis, or return None if it was not measured."""
    if not is_measured(estimate):
        return None
    scale, value, (low, high) = axis.scale, estimate.value, ends(estimate)
    return IntervalBar(
        start=scale.clamped(low),
        end=scale.clamped(high),
        arrow_at_start=scale.at(low) < 0,
        arrow_at_end=scale.at(high) > 100,
        value=scale.at(value) if value is not None and scale.contains(value) else None,
    )


def evidence_axis(evidence: "Evidence", beside: "Sequence[Evidence]") -> ForestAxis | None:
    """Fit an axis to all evidence of the same measure. Return None without a band or an effect."""
    low, high = evidence.tolerated_low, evidence.tolerated_high
    edges = [edge for edge in (low, high) if edge is not None]
    if not edges or not is_measured(evidence.effect):
        return None
    band = (-math.inf if low is None else low, math.inf if high is None else high)
    effects = [each.effect for each in beside if each.measure == evidence.measure]
    if evidence.measure.endswith(("_ratio", "_to_target")):
        return ForestAxis(ratio_scale(effects, edges), band, 1)
    span = (0.5, 1) if evidence.measure.endswith("_auc") else (0, 2 * edges[-1] or 1)
    return ForestAxis(linear_scale([*span, *numbers_in(effects)], edges=edges), band, None)


def share_axis(shares: Sequence[Estimate]) -> ForestAxis:
    """Fit an axis to the shares of a gap, with a line at 0. Very wide intervals run off it."""
    values = [share.value for share in shares if share.value is not None]
    near = [end for end in numbers_in(shares) if -1 <= end <= 2]
    return ForestAxis(linear_scale([0, 1, *values, *near], percentage), (0, 0), 0)
