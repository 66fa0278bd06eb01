"""Each group's own rates in a report, which the history lists and a baseline keeps."""

from collections.abc import Iterator

from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Group, Rates, Report
from paritywatch.reporting.estimate import Estimate

Member = tuple[str, str]
"""An attribute and one of its groups."""
EVERYONE: Member = "", ""
"""This stands for all rows together. No attribute or group has an empty name."""
Key = tuple[str, str, RateName, str | None]
"""A rate is identified by its attribute, group, name and class."""

_OF_DECISIONS: tuple[RateName, ...] = (
    "selection_rate",
    "false_negative_rate",
    "false_positive_rate",
    "balanced_accuracy",
)


def members_of(report: Report) -> Iterator[tuple[Member, Group]]:
    """Yield all rows together, and then each group of each attribute."""
    yield EVERYONE, report.overall
    for attribute in report.attributes:
        yield from (((attribute.name, group.name), group) for group in attribute.groups)


def main_rates(group: Group) -> dict[tuple[RateName, str | None], Estimate]:
    """Return the rates that say how often a group is selected and how well, by name and class."""
    of_class: dict[str | None, Rates] = {each.name: each.rates for each in group.classes}
    found: dict[tuple[RateName, str | None], Estimate] = {
        (rate, class_name): getattr(rates, rate)
        for class_name, rates in (of_class or {None: group.rates}).items()
        for rate in _OF_DECISIONS
    }
    if group.scores:
        found["auc", None] = group.scores.auc
    if group.errors:
        found["mean_absolute_error", None] = group.errors.mean_absolute_error
    return {key: estimate for key, estimate in found.items() if estimate.value is not None}
