"""Alpha spending, which limits the false alerts that repeated audits would otherwise raise.

A schedule may raise a false alert in 5% of years. That chance is divided among all the tests that
it makes in a year, so by Bonferroni's inequality the bound holds however much its windows overlap.
"""

from datetime import datetime
from typing import NamedTuple, Self

from paritywatch.monitoring.cron import ticks_a_year
from paritywatch.monitoring.spec import ScheduleSpec

FALSE_ALERTS_A_YEAR = 0.05
_MANUAL_FRACTION = 0.1
"""The fraction of the year's alpha that is set aside for manual runs."""
_WEEKS_A_YEAR = 53


class Alphas(NamedTuple):
    """The chances of a false alert that one look may spend."""

    unfair: float
    drift: float
    """This is for all comparisons with the baseline together."""


# These four fractions add up to 1.
_OWN_WINDOW = Alphas(unfair=0.5, drift=0.1)
_LONG_WINDOWS = Alphas(unfair=0.3, drift=0.1)


def _nth_fraction(n: int) -> float:
    """Return the nth of 1/2, 1/6, 1/12 and so on, which sum to less than 1."""
    return 1 / (n * (n + 1))


class TickAlphas(NamedTuple):
    """One tick's parts of the year's alpha. `for_own_window` and `for_long_window` divide them."""

    own: float
    long: float | None
    """This is None for a tick that audits no long windows."""

    @classmethod
    def of_tick(cls, schedule: ScheduleSpec, due_at: datetime) -> Self:
        """Return a tick's parts. Long windows change slowly, so a week's first tick has them."""
        alpha, ticks = FALSE_ALERTS_A_YEAR * (1 - _MANUAL_FRACTION), ticks_a_year(schedule.cron)
        weekly = alpha / min(ticks, _WEEKS_A_YEAR) if schedule.opens_week(due_at) else None
        return cls(alpha / ticks, weekly)

    @classmethod
    def of_manual_run(cls, schedule: ScheduleSpec, run: int) -> Self:
        """Return the parts of the calendar year's nth manual run, which never exceed a tick's."""
        alpha = FALSE_ALERTS_A_YEAR * _MANUAL_FRACTION * _nth_fraction(run)
        scheduled, ticks = FALSE_ALERTS_A_YEAR * (1 - _MANUAL_FRACTION), ticks_a_year(schedule.cron)
        return cls(min(alpha, scheduled / ticks), min(alpha, scheduled / min(ticks, _WEEKS_A_YEAR)))


def for_own_window(alpha: float, revision: int) -> Alphas:
    """Return what one revision of a window may spend of its tick's `alpha`."""
    return Alphas(*(alpha * fraction * _nth_fraction(revision) for fraction in _OWN_WINDOW))


def for_long_window(alpha: float, windows: int) -> Alphas:
    """Return what each of a number of long windows may spend of their week's `alpha`."""
    return Alphas(*(alpha * fraction / windows for fraction in _LONG_WINDOWS))
