"""Alpha spending, which limits the false alerts that repeated audits would otherwise raise.

A schedule may raise a false fairness alert in 5% of years. That chance is divided among all the
intervals that it looks at in a year, so by Bonferroni's inequality the bound holds however much
its windows overlap.
"""

from paritywatch.monitoring.cron import ticks_a_year
from paritywatch.stats.multiplicity import bonferroni

FALSE_ALERTS_A_YEAR = 0.05
_MANUAL_FRACTION = 0.1
"""The fraction of the year's alpha that is set aside for manual runs."""


def _nth_fraction(n: int) -> float:
    """Return the nth of 1/2, 1/6, 1/12 and so on, which sum to less than 1."""
    return 1 / (n * (n + 1))


def tick_alpha(cron: str) -> float:
    """Return the chance of a false alert that one window may spend, over all its revisions."""
    return FALSE_ALERTS_A_YEAR * (1 - _MANUAL_FRACTION) / ticks_a_year(cron)


def manual_alpha(cron: str, run: int) -> float:
    """Return the alpha of the calendar year's nth manual run, which never exceeds a tick's."""
    return min(FALSE_ALERTS_A_YEAR * _MANUAL_FRACTION * _nth_fraction(run), tick_alpha(cron))


def alert_confidence(alpha: float, revision: int, comparisons: float) -> float:
    """Return the confidence level that spends one revision's alpha on this many comparisons."""
    return bonferroni(alpha * _nth_fraction(revision), comparisons)
