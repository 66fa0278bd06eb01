"""Looking again and again without manufacturing alarms.

A schedule may raise a false fairness alert in 5% of years. That chance is divided among all the
intervals that it looks at in a year, so by Bonferroni's inequality the bound holds however much
its windows overlap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from paritywatch.fairness import AuditInputs, build_report
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Attribute, Comparison, Component, Report
from paritywatch.monitoring.cron import ticks_a_year
from paritywatch.stats.multiplicity import bonferroni

FALSE_ALERTS_A_YEAR = 0.05
_MANUAL_SHARE = 0.1
"""Of the year's chance, what is set aside for runs that are asked for by hand."""

Key = tuple[str, str, RateName, str | None]
"""Attribute, group, rate and class."""


@dataclass(frozen=True)
class Reading:
    """One rate of one group against the reference's. Criteria that share a rate share this."""

    attribute: Attribute
    comparison: Comparison
    criteria: list[CriterionName]
    reported: Component
    """As the audit's report has it."""
    strict: Component
    """At the confidence of alerts."""

    @property
    def key(self) -> Key:
        return self.attribute.name, self.comparison.group, self.strict.rate, self.strict.class_name


@dataclass(frozen=True)
class Look:
    """An audit as alerts see it."""

    report: Report
    confidence: float
    readings: list[Reading]


def _nth_share(n: int) -> float:
    """1/2, 1/6, 1/12 and so on: however many there turn out to be, they sum to less than 1."""
    return 1 / (n * (n + 1))


def tick_allowance(cron: str) -> float:
    """The chance of a false alert that one window may spend, over all its revisions."""
    return FALSE_ALERTS_A_YEAR * (1 - _MANUAL_SHARE) / ticks_a_year(cron)


def manual_allowance(cron: str, run: int) -> float:
    """For the calendar year's nth run by hand, which is never readier to alert than a tick."""
    return min(FALSE_ALERTS_A_YEAR * _MANUAL_SHARE * _nth_share(run), tick_allowance(cron))


def alert_confidence(allowance: float, revision: int, comparisons: int) -> float:
    return bonferroni(allowance * _nth_share(revision), comparisons)


def look_at(seen: AuditInputs, report: Report, allowance: float, revision: int) -> Look:
    """`report` is the assessment of `seen`."""
    reported = list(_deciding(report))
    comparisons = len({key for key, *_ in reported})
    confidence = max(alert_confidence(allowance, revision, comparisons), seen.spec.confidence)
    # The decisions are made, and the quality of scores is slow to measure.
    strictly = build_report(replace(seen, scores=None), data_sha256="unused", confidence=confidence)
    strict = {key: component for key, *_, component in _deciding(strictly)}
    readings: dict[Key, Reading] = {}
    for key, attribute, comparison, component in reported:
        reading = Reading(attribute, comparison, [], component, strict[key])
        readings.setdefault(key, reading).criteria.append(comparison.criterion)
    return Look(report, confidence, list(readings.values()))


def _deciding(report: Report) -> Iterator[tuple[Key, Attribute, Comparison, Component]]:
    for attribute in report.attributes:
        for comparison in attribute.comparisons:
            for component in comparison.components if comparison.deciding else ():
                key = attribute.name, comparison.group, component.rate, component.class_name
                yield key, attribute, comparison, component
