"""Alpha spending, which limits the false alerts that repeated audits would otherwise raise.

A schedule may raise a false fairness alert in 5% of years. That chance is divided among all the
intervals that it looks at in a year, so by Bonferroni's inequality the bound holds however much
its windows overlap.
"""

from dataclasses import dataclass, replace

from paritywatch.fairness import AuditInputs, build_report
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.report import Report
from paritywatch.fairness.verdicts.disparities import Disparity
from paritywatch.monitoring.cron import ticks_a_year
from paritywatch.stats.multiplicity import bonferroni

FALSE_ALERTS_A_YEAR = 0.05
_MANUAL_FRACTION = 0.1
"""The fraction of the year's alpha that is set aside for manual runs."""

Key = tuple[str, str, RateName, str | None]
"""A rate is identified by its attribute, group, name and class."""


@dataclass(frozen=True)
class Look:
    """One interim analysis: an audit, with its intervals adjusted for repeated testing."""

    report: Report
    confidence: float
    """The confidence level of the adjusted intervals."""
    reported: dict[Key, list[Disparity]]
    """Each rate as the report has it, once for every deciding criterion that compares it."""
    adjusted: dict[Key, Disparity]
    """Each rate at `confidence`."""


def _nth_fraction(n: int) -> float:
    """Return the nth of 1/2, 1/6, 1/12 and so on, which sum to less than 1."""
    return 1 / (n * (n + 1))


def tick_alpha(cron: str) -> float:
    """Return the chance of a false alert that one window may spend, over all its revisions."""
    return FALSE_ALERTS_A_YEAR * (1 - _MANUAL_FRACTION) / ticks_a_year(cron)


def manual_alpha(cron: str, run: int) -> float:
    """Return the alpha of the calendar year's nth manual run, which never exceeds a tick's."""
    return min(FALSE_ALERTS_A_YEAR * _MANUAL_FRACTION * _nth_fraction(run), tick_alpha(cron))


def alert_confidence(alpha: float, revision: int, comparisons: int) -> float:
    """Return the confidence level that spends one revision's alpha on this many comparisons."""
    return bonferroni(alpha * _nth_fraction(revision), comparisons)


def look_at(inputs: AuditInputs, report: Report, alpha: float, revision: int) -> Look:
    """Judge the rows behind `report` again, spending this revision's fraction of `alpha`."""
    reported = _deciding_rates(report)
    confidence = max(alert_confidence(alpha, revision, len(reported)), inputs.spec.confidence)
    # The decisions are made, and the quality of scores is slow to measure.
    again = build_report(
        replace(inputs, scores=None),
        data_sha256=report.provenance.data_sha256,
        confidence=confidence,
    )
    adjusted = {key: disparities[0] for key, disparities in _deciding_rates(again).items()}
    return Look(report, confidence, reported, adjusted)


def _deciding_rates(report: Report) -> dict[Key, list[Disparity]]:
    """Return the deciding criteria's components by rate, including those that are undefined."""
    rates: dict[Key, list[Disparity]] = {}
    for attribute in report.attributes:
        for comparison in attribute.comparisons:
            for component in comparison.components if comparison.deciding else ():
                key = attribute.name, comparison.group, component.rate, component.class_name
                rates.setdefault(key, []).append(Disparity(attribute, comparison, component))
    return rates
