"""This module compares a mitigation's candidates or a study's arms on benefit and fairness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.rendering.audits import UNBOUNDED, axis_for, components
from paritywatch.rendering.filters import is_measured, number, share, tenths
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import linear_scale, numbers_in, percentage, plain
from paritywatch.reporting.estimate import UNDEFINED, Estimate, ends, value_of
from paritywatch.reporting.tones import tone

if TYPE_CHECKING:
    from paritywatch.mitigation.effects import FrontierPoint
    from paritywatch.mitigation.report import Candidate
    from paritywatch.studies.report import Arm

Curve = list[tuple[float, float | None]]


@dataclass(frozen=True)
class Option:
    """This is one candidate or arm, with its worst disparity."""

    position: int
    """This number, from 1, labels the option in the plot."""
    result: "Candidate | Arm"
    worst: Disparity | None
    """This is the worst of the criterion's groups and rates, or None if none was measured."""

    @property
    def accuracy(self) -> Estimate:
        """This is the accuracy on all held-out rows."""
        return self.result.audit.overall.rates.accuracy

    @property
    def net_benefit(self) -> Estimate:
        """This is per 1,000 held-out rows. A report of version 0.1.0 does not have it."""
        return self.result.net_benefit or UNDEFINED


def summarize(
    results: "Sequence[Candidate | Arm]", criterion: CriterionName, columns: Sequence[str]
) -> list[Option]:
    """Number the candidates or arms, and find each one's worst disparity on the criterion."""
    options = []
    for position, each in enumerate(results, 1):
        attribute = next(a for a in each.audit.attributes if a.columns == columns)
        found = [c for c in attribute.comparisons if c.criterion == criterion]
        known = [d for d in components(attribute, found) if is_measured(d.judged)]
        options.append(Option(position, each, max(known, key=_severity, default=None)))
    return options


def _severity(disparity: Disparity) -> tuple[bool, bool, bool, float]:
    """Rank by verdict first, or a tiny group's noise would hide a large group's proven harm."""
    component = disparity.component
    distance = FairnessBand.used_by(disparity.comparison).distance(value_of(disparity.judged))
    unfair, unproven = component.verdict == "unfair", component.verdict != "fair"
    return unfair, component.within_band is False, unproven, distance


def has_net_benefit(options: Sequence[Option]) -> bool:
    """Tell whether the options can be plotted by net benefit. Otherwise accuracy stands in."""
    return all(option.net_benefit.value is not None for option in options)


def trade_off_plot(
    options: Sequence[Option], recommended: str, frontier: "Sequence[FrontierPoint]" = ()
) -> Plot | None:
    """Plot net benefit against the worst disparity, or return None if no option has both."""
    by_benefit = has_net_benefit(options)
    measure, write = ("net_benefit", tenths) if by_benefit else ("accuracy", share)
    placed = [
        (option, option.worst, x, y)
        for option in options
        if option.worst
        and (x := value_of(option.worst.judged)) is not None
        and (y := getattr(option, measure).value) is not None
    ]
    if not placed:
        return None
    axis, first = axis_for([worst for _, worst, _, _ in placed]), placed[0][1]
    curves = [("curve penalty", _penalty_curve(option, measure)) for option in options]
    curves.append(("curve frontier", _frontier_curve(frontier, first)))
    heights = numbers_in(getattr(option, measure) for option in options)
    heights += [y for _, curve in curves for _, y in curve if y is not None]
    x_title = f"Worst {first.comparison.judged_on} for {CRITERIA[first.comparison.criterion].words}"
    y_title = "Net benefit per 1,000 rows" if by_benefit else "Accuracy"
    y_scale = linear_scale(heights, plain if by_benefit else percentage)
    plot = Plot(axis.scale, y_scale, x_title, y_title)
    plot.shade(axis.band, UNBOUNDED, "band")
    plot.line([(axis.parity or 0, end) for end in UNBOUNDED], "rule")
    for style, curve in curves:
        plot.line(curve, style)
    for option, worst, x, y in placed:
        style = tone(worst.component.verdict)
        plot.line([(end, y) for end in ends(worst.judged)], f"whisker {style}")
        plot.line([(x, end) for end in ends(getattr(option, measure))], f"whisker {style}")
        plot.mark(x, y, style, f"{option.result.name}: {number(x, axis.band)}, {write(y)}")
    for option, _, x, y in placed:
        style = "recommended" if option.result.name == recommended else "option"
        plot.label(x, y, str(option.position), style)
    return plot


def _penalty_curve(option: Option, measure: str) -> Curve:
    return [
        (step.headline.value, getattr(step, measure)) if step.headline else (0, None)
        for step in getattr(option.result, "trade_off", ())
    ]


def _frontier_curve(frontier: "Sequence[FrontierPoint]", baseline: Disparity) -> Curve:
    """Place each point on the side of parity where the baseline lies."""
    band = FairnessBand.used_by(baseline.comparison)
    above = (value_of(baseline.judged) or 0) > band.parity

    def judged(disparity: float) -> float:
        if band.judged_on == "difference":
            return disparity if above else -disparity
        return 1 / (1 - disparity) if above else 1 - disparity

    return [(judged(p.disparity), p.net_benefit) for p in frontier if p.disparity < 1]
