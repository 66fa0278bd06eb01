"""Verdicts for the most favored group, which a report compares with no other.

Over time the lead changes hands, so each group needs a verdict in the windows that it leads.
"""

from collections import defaultdict
from collections.abc import Iterator

from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Attribute, Report, Verdict
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.monitoring.group_rates import Key
from paritywatch.reporting.estimate import ends


def leading_rates(report: Report) -> dict[Key, Verdict]:
    """Return the verdict of the group that leads in each deciding rate."""
    spec = report.provenance.spec
    followers: defaultdict[Key, list[Disparity]] = defaultdict(list)
    for attribute in report.attributes if spec.compare == "most_favored" else ():
        for each in _disparities(attribute):
            if each.comparison.deciding:
                rate, class_name = each.component.rate, each.component.class_name
                followers[attribute.name, each.reference, rate, class_name].append(each)
    return {key: _verdict(others, spec) for key, others in followers.items()}


def leading_criteria(report: Report) -> Iterator[tuple[str, str, CriterionName, Verdict]]:
    """Yield the attribute, group, criterion and verdict wherever a group leads in every rate."""
    spec = report.provenance.spec
    for attribute in report.attributes if spec.compare == "most_favored" else ():
        compared = {(each.group, each.criterion) for each in attribute.comparisons}
        followers: defaultdict[tuple[str, CriterionName], list[Disparity]] = defaultdict(list)
        for each in _disparities(attribute):
            followers[each.reference, each.comparison.criterion].append(each)
        for (group, criterion), others in followers.items():
            if (group, criterion) not in compared:
                yield attribute.name, group, criterion, _verdict(others, spec)


def _disparities(attribute: Attribute) -> Iterator[Disparity]:
    for comparison in attribute.comparisons:
        yield from (Disparity(attribute, comparison, each) for each in comparison.components)


def _verdict(followers: list[Disparity], spec: AuditSpec) -> Verdict:
    """A lead can be chance, so it is fair only if no other group can be ahead beyond the band."""
    measured = [each for each in followers if each.component.verdict != "undefined"]
    if not measured:
        return "undefined"
    return "fair" if all(_not_ahead(each, spec) for each in measured) else "inconclusive"


def _not_ahead(follower: Disparity, spec: AuditSpec) -> bool:
    rate: RateName = follower.component.rate
    (low, high), band = ends(follower.judged), follower.comparison.band
    within = {"higher": high <= band[1], "lower": low >= band[0], None: False}
    return follower.component.verdict == "fair" or within[spec.favorable(rate)]
