"""Each group's own rates in a report, which the history lists and a baseline keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Group, Rates, Report
from paritywatch.monitoring.windows import LabelCoverage
from paritywatch.reporting.estimate import Estimate
from paritywatch.schema import Output

Member = tuple[str, str]
"""An attribute and one of its groups."""
EVERYONE: Member = "", ""
"""This stands for all rows together. No attribute or group has an empty name."""
Key = tuple[str, str, RateName, str | None]
"""A rate is identified by its attribute, group, name and class."""

_SIZING: tuple[RateName, ...] = ("false_negative_rate", "false_positive_rate")
"""These give a drop in performance its size in people."""
_OF_DECISIONS: tuple[RateName, ...] = ("selection_rate", "balanced_accuracy", *_SIZING)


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


class GroupRate(Output):
    """One of a group's own rates."""

    rate: RateName
    """The rate's name."""
    class_name: str | None
    """In a multi-class audit, the class that counts as positive."""
    estimate: Estimate
    """The rate, with the report's interval. One that is compared has any adjustment for strata."""


class GroupFigures(Output):
    """A group's volume, label coverage and rates in one window."""

    rows: int
    """The number of its predictions that were used."""
    subjects: int
    """The number of people with those predictions."""
    label_coverage: float | None
    """The share of them that had an outcome. It is null without a `label`, or without rows."""
    is_reference: bool
    """Whether the attribute's other groups were compared with it."""
    rates: list[GroupRate]
    """The rates of the deciding criteria, and those that alerts compare with the baseline."""


def group_figures(
    report: Report, coverage: Sequence[LabelCoverage] | None
) -> list[tuple[Member, GroupFigures]]:
    """Return the figures of all rows together, and of each group."""
    compared: defaultdict[Member, dict[tuple[RateName, str | None], Estimate]] = defaultdict(dict)
    for attribute in report.attributes:
        for each in attribute.comparisons:
            for part in (
                each.components if each.criterion in report.provenance.spec.criteria else ()
            ):
                rate, other = (part.rate, part.class_name), part.reference or attribute.reference
                compared[attribute.name, each.group][rate] = part.group_rate
                compared[attribute.name, other or ""].setdefault(rate, part.reference_rate)
    shares = {(each.attribute, each.group): each.share for each in coverage or ()}
    if coverage and report.rows.used:
        shares[EVERYONE] = _overall_coverage(report, coverage)
    references = {(attribute.name, attribute.reference) for attribute in report.attributes}

    def figures(member: Member, group: Group) -> GroupFigures:
        watched = {key: rate for key, rate in main_rates(group).items() if key[0] not in _SIZING}
        return GroupFigures(
            rows=group.rows,
            subjects=group.subjects,
            label_coverage=shares.get(member),
            is_reference=member in references,
            rates=[
                GroupRate(rate=rate, class_name=class_name, estimate=estimate)
                for (rate, class_name), estimate in (watched | compared[member]).items()
            ],
        )

    return [(member, figures(member, group)) for member, group in members_of(report)]


def _overall_coverage(report: Report, coverage: Sequence[LabelCoverage]) -> float | None:
    """With `unlabeled: negative` the report counts every row as labeled, so sum the groups."""
    if report.provenance.spec.unlabeled != "negative":
        return 1 - report.rows.unlabeled / report.rows.used
    groups = [each for each in coverage if each.attribute == coverage[0].attribute]
    rows = sum(each.rows for each in groups)
    return sum(each.labeled for each in groups) / rows if rows else None
