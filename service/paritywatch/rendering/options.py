"""This module compares a mitigation's candidates or a study's arms on accuracy and fairness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.rendering.audits import UNBOUNDED, axis_for, components
from paritywatch.rendering.filters import is_measured, number, share
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import linear_scale, numbers_in, percentage
from paritywatch.reporting.estimate import Estimate, ends, value_of
from paritywatch.reporting.tones import tone

if TYPE_CHECKING:
    from paritywatch.mitigation.report import Candidate
    from paritywatch.studies.report import Arm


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


def trade_off_plot(options: Sequence[Option], recommended: str) -> Plot | None:
    """Plot accuracy against the worst disparity, or return None if no option has both."""
    placed = [
        (option, option.worst, x, y)
        for option in options
        if option.worst
        and (x := value_of(option.worst.judged)) is not None
        and (y := option.accuracy.value) is not None
    ]
    if not placed:
        return None
    axis, first = axis_for([worst for _, worst, _, _ in placed]), placed[0][1]
    curves = [_penalty_curve(option) for option in options]
    accuracies = numbers_in(option.accuracy for option in options)
    accuracies += [y for curve in curves for _, y in curve if y is not None]
    x_title = f"Worst {first.comparison.judged_on} for {CRITERIA[first.comparison.criterion].words}"
    plot = Plot(axis.scale, linear_scale(accuracies, percentage), x_title, "Accuracy")
    plot.shade(axis.band, UNBOUNDED, "band")
    plot.line([(axis.parity or 0, end) for end in UNBOUNDED], "rule")
    for curve in curves:
        plot.line(curve, "curve penalty")
    for option, worst, x, y in placed:
        style = tone(worst.component.verdict)
        plot.line([(end, y) for end in ends(worst.judged)], f"whisker {style}")
        plot.line([(x, end) for end in ends(option.accuracy)], f"whisker {style}")
        plot.mark(x, y, style, f"{option.result.name}: {number(x, axis.band)}, {share(y)}")
    for option, _, x, y in placed:
        style = "recommended" if option.result.name == recommended else "option"
        plot.label(x, y, str(option.position), style)
    return plot


def _penalty_curve(option: Option) -> list[tuple[float, float | None]]:
    return [
        (step.headline.value, step.accuracy) if step.headline else (0, None)
        for step in getattr(option.result, "trade_off", ())
    ]
