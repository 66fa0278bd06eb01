"""Cron expressions, and the times at which they are due."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

_FORM = "Give five fields (minute, hour, day of month, month, day of week), as in '0 6 * * *'"
_LEAP_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


def ticks_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    """Yield the times after `moment` at which the expression is due, ascending and in UTC.

    A fixed time of day fires once when the clocks show it twice, and just after the jump when they
    skip it.
    """
    for local in CronSim(cron, moment.astimezone(ZoneInfo(zone))):
        # From inside the repeated hour, cronsim goes back to that hour's first showing.
        if (tick := local.astimezone(UTC)) > moment:
            yield tick
            moment = tick


@lru_cache
def ticks_a_year(cron: str) -> int:
    """Return the most ticks in any of four years, since weekdays fall differently in each."""
    *_, day, month, weekday = cron.split()
    noons = CronSim(f"0 12 {day} {month} {weekday}", _LEAP_YEAR)
    years = [noon.year for noon in takewhile(lambda noon: noon.year < _LEAP_YEAR.year + 4, noons)]
    times = CronSim(cron, _LEAP_YEAR)
    return len(times.minutes) * len(times.hours) * max(map(years.count, set(years)), default=1)


def _expression(text: str) -> str:
    fields = text.split()
    # cronsim would take a sixth field for seconds, where other tools take it for the year.
    if len(fields) != 5:
        raise ValueError(f"This is not a cron expression. {_FORM}")
    try:
        next(CronSim(text, _LEAP_YEAR))
    except CronSimError as error:
        raise ValueError(f"{error}. {_FORM}") from None
    except StopIteration:
        raise ValueError("No date ever matches this expression") from None
    return " ".join(fields)


Cron = Annotated[str, Field(max_length=400), AfterValidator(_expression)]
