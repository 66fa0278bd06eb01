"""Time zones, ISO 8601 durations, and windows of time."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator, Field

from paritywatch.errors import InputError
from paritywatch.schema import Input, Output

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FIRST_YEAR, LAST_YEAR = 1000, 9000
"""The years 1 and 9999 are what other systems write for 'no date'."""

_DURATION = re.compile(
    r"P(?!$)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?!$)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?",
    re.ASCII,
)
_UNIT_SECONDS = (365.25 * 86400, 365.25 * 7200, 7 * 86400, 86400, 3600, 60, 1)
_LONGEST_YEARS = 100


def _counts(duration: str) -> list[int]:
    match = _DURATION.fullmatch(duration)
    if match is None:
        raise ValueError("write an ISO 8601 duration in whole units, like P7D, PT12H or P1M")
    return [int(count) for count in match.groups("0")]


def seconds_in(duration: str) -> float:
    """On average, since months and days differ in length."""
    return sum(count * unit for count, unit in zip(_counts(duration), _UNIT_SECONDS, strict=True))


def _duration(text: str) -> str:
    duration = text.strip().upper()
    if seconds_in(duration) > _LONGEST_YEARS * _UNIT_SECONDS[0]:
        raise ValueError(f"give {_LONGEST_YEARS} years at most")
    return duration


def _not_empty(duration: str) -> str:
    if not seconds_in(duration):
        raise ValueError("give a duration longer than zero")
    return duration


@cache
def _zones() -> dict[str, str]:
    # `localtime` is whatever this host is set to, so replicas could disagree on it.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _zone(name: str) -> str:
    if zone := _zones().get(name.strip().lower()):
        return zone
    raise ValueError(f"{name!r} is no time zone. Give one like 'Europe/Oslo' or 'UTC'")


def _plausible(moment: datetime) -> datetime:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(f"give a year from {FIRST_YEAR} to {LAST_YEAR}")
    return moment


Duration = Annotated[str, Field(max_length=40), AfterValidator(_duration)]
Period = Annotated[Duration, AfterValidator(_not_empty)]
Zone = Annotated[str, Field(max_length=60), AfterValidator(_zone)]
Moment = Annotated[datetime, AfterValidator(_plausible)]


def before(moment: datetime, duration: str, zone: str) -> datetime:
    """Days and longer units follow the zone's calendar, so that daily windows meet across a clock
    change. Hours and shorter units are exact."""
    years, months, weeks, days, hours, minutes, seconds = _counts(duration)
    if calendar := relativedelta(years=years, months=months, weeks=weeks, days=days):
        moment = moment.astimezone(ZoneInfo(zone)) - calendar
    return moment.astimezone(UTC) - timedelta(hours=hours, minutes=minutes, seconds=seconds)


def in_utc(moment: datetime, zone: str) -> datetime:
    """A time without an offset is in `zone`."""
    if moment.tzinfo:
        return moment.astimezone(UTC)
    first, second = (moment.replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise InputError(
            f"The clocks of {zone} skip {moment.isoformat()} or show it twice. Add its offset "
            f"from UTC, as in {first.isoformat()}."
        )
    return first.astimezone(UTC)


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


class Window(Output):
    """A stretch of time. A probe's has no length."""

    start: datetime
    """The first instant that is inside."""
    end: datetime
    """The first instant that is past it."""


class WindowRequest(Input):
    """A stretch of time. A time without an offset is in the deployment's time zone."""

    start: Moment
    """The first instant that is inside."""
    end: Moment
    """The first instant that is past it."""

    def within(self, zone: str) -> Window:
        window = Window(start=in_utc(self.start, zone), end=in_utc(self.end, zone))
        if window.start >= window.end:
            raise InputError("The window is empty: `end` must come after `start`.")
        return window
