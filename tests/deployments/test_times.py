from datetime import UTC, datetime
from itertools import islice, pairwise, takewhile

import pytest
from pydantic import ValidationError

from paritywatch.monitoring.cron import ticks_a_year, ticks_after
from paritywatch.monitoring.periods import before
from paritywatch.monitoring.spec import ScheduleSpec

OSLO = "Europe/Oslo"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def first(cron, zone, moment, count=3):
    return [f"{tick:%d %H:%M}" for tick in islice(ticks_after(cron, zone, utc(moment)), count)]


def test_a_time_that_the_clocks_show_twice_fires_once():
    assert first("30 2 * * *", OSLO, "2026-10-24 00:00") == ["24 00:30", "25 00:30", "26 01:30"]


def test_from_inside_the_repeated_hour_the_next_tick_is_not_in_the_past():
    assert first("30 2 * * *", OSLO, "2026-10-25 01:10", 1) == ["26 01:30"]


def test_a_time_that_the_clocks_skip_fires_just_after_the_jump():
    assert first("30 2 * * *", OSLO, "2026-03-28 00:00") == ["28 01:30", "29 01:00", "30 00:30"]


def test_an_hourly_schedule_fires_in_both_showings_of_an_hour():
    assert first("30 * * * *", OSLO, "2026-10-25 00:00") == ["25 00:30", "25 01:30", "25 02:30"]


@pytest.mark.parametrize("zone", [OSLO, "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("cron", ["0 0 * * *", "30 2 * * *", "15,45 1-3 * * SUN", "0 */6 * * *"])
def test_starting_again_from_each_tick_gives_the_same_year(cron, zone):
    start, end = utc("2026-01-01"), utc("2027-01-01")
    year = list(takewhile(lambda tick: tick < end, ticks_after(cron, zone, start)))
    assert all(next(ticks_after(cron, zone, tick)) == later for tick, later in pairwise(year))
    assert ticks_a_year(cron) - 10 <= len(year) <= ticks_a_year(cron)


@pytest.mark.parametrize(
    ("cron", "ticks"),
    [
        ("0 6 * * *", 366),
        ("* * * * *", 527_040),
        ("0 9 * * MON", 53),
        ("0 0 1 */3 *", 4),
        ("0 0 29 2 *", 1),
    ],
)
def test_ticks_a_year_are_those_of_the_busiest_year(cron, ticks):
    assert ticks_a_year(cron) == ticks


@pytest.mark.parametrize("zone", [OSLO, "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("delay", ["PT0S", "P2D", "PT12H"])
@pytest.mark.parametrize(
    ("cron", "window"),
    [("0 0 * * *", "P1D"), ("30 2 * * *", "P1D"), ("0 2 * * SUN", "P1W"), ("0 0 1 * *", "P1M")],
)
def test_windows_meet_across_clock_changes_and_months(cron, window, delay, zone):
    plan = ScheduleSpec(cron=cron, timezone=zone, window=window, delay=delay)
    ticks = takewhile(lambda tick: tick.year < 2027, ticks_after(cron, zone, utc("2026-01-01")))
    windows = [plan.window_at(tick) for tick in ticks]
    assert len(windows) >= 11
    assert all(one.end == other.start for one, other in pairwise(windows))


@pytest.mark.parametrize(
    ("moment", "duration", "earlier"),
    [
        ("2026-03-29 22:00", "P1D", "2026-03-28 23:00"),
        ("2026-03-29 22:00", "PT24H", "2026-03-28 22:00"),
        ("2026-02-28 23:00", "P1M", "2026-01-31 23:00"),
        ("2026-01-20 12:00", "P1W1DT1H30M", "2026-01-12 10:30"),
        ("2026-10-25 01:30", "PT0S", "2026-10-25 01:30"),
    ],
)
def test_days_follow_the_calendar_and_hours_are_exact(moment, duration, earlier):
    assert before(utc(moment), duration, OSLO) == utc(earlier)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cron": "0 0 6 * * *"}, "five fields"),
        ({"cron": "@daily"}, "five fields"),
        ({"cron": "0 25 * * *"}, "Bad hour"),
        ({"cron": "0 0 30 2 *"}, "Bad day-of-month"),
        ({"cron": "0 0 */20 2 1#2"}, "No date ever matches"),
        ({"cron": "0 0 * * \0"}, "Bad day-of-week"),
        ({"window": "7d"}, "ISO 8601"),
        ({"window": "PT"}, "ISO 8601"),
        ({"delay": "-P1D"}, "ISO 8601"),
        ({"window": "P99999999999D"}, "100 years"),
        ({"window": None}, "either a `window`"),
        ({"probe": {"endpoint_id": "e", "dataset_id": "d"}}, "either a `window`"),
        ({"timezone": "../../etc/passwd"}, "no time zone"),
    ],
)
def test_a_plan_that_cannot_run_is_refused(change, words):
    with pytest.raises(ValidationError, match=words):
        ScheduleSpec(**{"cron": "0 0 * * *", "window": "P1D"} | change)
