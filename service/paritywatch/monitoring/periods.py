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
EARLIEST = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC)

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
    """Return a duration's average length in seconds, since months and days differ in length."""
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
    """Return the time that lies an ISO 8601 duration before `moment`.

    Days and longer units follow the zone's calendar, so that daily windows meet across a clock
    change. Hours and shorter units are exact.
    """
    years, months, weeks, days, hours, minutes, seconds = _counts(duration)
    if calendar := relativedelta(years=years, months=months, weeks=weeks, days=days):
        moment = moment.astimezone(ZoneInfo(zone)) - calendar
    return moment.astimezone(UTC) - timedelta(hours=hours, minutes=minutes, seconds=seconds)


def in_utc(moment: datetime, zone: str) -> datetime:
    """Convert a time to UTC. A time without an offset is in `zone`, and must be unambiguous."""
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
    """Return the microseconds since 1970 in UTC."""
    return (moment - EPOCH) // timedelta(microseconds=1)


class Window(Output):
    """A period of time. A probe's window has no length."""

    start: datetime
    """The start of the window, inclusive."""
    end: datetime
    """The end of the window, exclusive."""


class WindowRequest(Input):
    """A period of time. A time without an offset is in the deployment's time zone."""

    start: Moment
    """The start of the window, inclusive."""
    end: Moment
    """The end of the window, exclusive."""

    def within(self, zone: str) -> Window:
        """Return the window in UTC, reading times without an offset in `zone`."""
        window = Window(start=in_utc(self.start, zone), end=in_utc(self.end, zone))
        if window.start >= window.end:
            raise InputError("The window is empty: `end` must come after `start`.")
        return window
