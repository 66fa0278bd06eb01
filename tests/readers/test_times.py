from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from paritywatch.errors import InputError
from paritywatch.inputs.times import read_times
from paritywatch.table import Table


def times(*cells, zone="UTC"):
    read = read_times(Table.of({"at": list(cells)}), "at", zone)
    assert read.dtype == pl.Datetime("us", "UTC")
    return read.to_list()


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:30:00Z",
        "2024-01-31 14:30",
        " 2024-01-31 14:30:00.000 UTC ",
        "2024-01-31T15:30:00+01:00",
        "2024-01-31 09:00:00-0530",
        "2024-02-01 00:30:00+10",
        "20240131T143000Z",
        "2024/1/31 14:30",
        "31/01/2024 14:30",
        "31.01.2024, 14:30",
        "1/31/2024 2:30 PM",
        "31 Jan 2024 14:30",
        "31-JAN-2024 14:30",
        "January 31st, 2024 at 2:30 p.m.",
        "Wed, 31 Jan 2024 14:30:00 GMT",
        "1706711400",
        1706711400,
        1706711400000,
        "1706711400000.0",
        1706711400000.0,
        "1706711400000000",
        1706711400000000000,
        1.7067114e18,
        "31JAN2024:14:30:00",
        "31/Jan/2024:15:30:00 +0100",
        "2024-01-31 14:30:00 +0000 UTC",
        "2024-01-31 15:30:00.000 +0100 CET m=+0.000012",
        "2024-01-31 18:30:00 +0400 +04",
        "2024-01-31T15:30:00+01:00[Europe/Oslo]",
        "2024-01-31T14:30Z[UTC]",
        "Wed Jan 31 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        datetime(2024, 1, 31, 15, 30, tzinfo=ZoneInfo("Europe/Oslo")),
    ],
)
def test_each_spelling_is_the_same_instant(cell):
    assert times(cell, None) == [utc(2024, 1, 31, 14, 30), None]


@pytest.mark.parametrize("cell", ["2024-07-01", "20240701", "01JUL2024", date(2024, 7, 1)])
def test_a_date_starts_at_midnight_in_the_zone(cell):
    assert times(cell, zone="Europe/Oslo") == [utc(2024, 6, 30, 22)]


def test_an_offset_overrides_the_zone_row_by_row():
    read = times("2024-07-01 12:00", "2024-07-01 12:00Z", "", "NA", zone="America/New_York")
    assert read == [utc(2024, 7, 1, 16), utc(2024, 7, 1, 12), None, None]


def test_twelve_am_is_midnight_and_twelve_pm_is_noon():
    assert [time.hour for time in times("2024-01-31 12:05 am", "2024-01-31 12:05 pm")] == [0, 12]


def test_microseconds_are_kept_and_nanoseconds_cut():
    read = times("2024-01-31T00:00:01.000001", "2024-01-31T23:59:59,999999999")
    assert read == [utc(2024, 1, 31, 0, 0, 1, 1), utc(2024, 1, 31, 23, 59, 59, 999999)]


def test_unix_times_keep_their_microseconds_in_any_unit():
    cells = ["1706711400.123456", "1706711400123.456", "1706711400123456", "1706711400123456001"]
    assert times(*cells) == [utc(2024, 1, 31, 14, 30, 0, 123456)] * 4


@pytest.mark.parametrize(
    "cell", ["2024-01-31T14:30[Europe/Oslo]", "2024-01-31 14:30 CET", "1.70671E+12"]
)
def test_a_zone_without_an_offset_or_a_rounded_time_is_refused(cell):
    with pytest.raises(InputError, match="ISO 8601"):
        times(cell)


def test_a_typed_column_with_a_zone_keeps_its_instants():
    column = pl.Series([utc(2024, 1, 31, 14)]).dt.convert_time_zone("Asia/Tokyo")
    table = Table.of({"at": column.dt.cast_time_unit("ns")})
    assert read_times(table, "at", "Europe/Oslo").to_list() == [utc(2024, 1, 31, 14)]


def test_an_empty_column_is_all_null():
    assert times(None, None) == [None, None]
    assert times() == []


def test_one_plain_date_settles_the_order_for_its_column():
    assert times("01/02/2024", "13/02/2024")[0] == utc(2024, 2, 1)
    assert times("01/02/2024", "02/13/2024")[0] == utc(2024, 1, 2)


@pytest.mark.parametrize("others", [["03/03/2024"], ["13/02/2024", "02/13/2024"]])
def test_an_unsettled_day_and_month_is_refused_by_row(others):
    with pytest.raises(
        InputError, match=f"'01/02/2024' at row {len(others) + 1}.*day or the month"
    ):
        times(*others, "01/02/2024")


@pytest.mark.parametrize("cell", ["2024-03-31 02:30", "2024-10-27 02:30"])
def test_a_local_time_that_is_skipped_or_repeated_is_refused(cell):
    with pytest.raises(InputError, match=r"row 2.*Europe/Oslo skip or show twice"):
        times("2024-01-01", cell, zone="Europe/Oslo")
    assert times(f"{cell}+02:00", zone="Europe/Oslo")[0].hour == 0


@pytest.mark.parametrize(
    "cell",
    ["soon", "2024-02-30", "31/01/24", "45322", "2024-01-31 25:00", "2024-01-31 13:00 pm", "14:30"],
)
def test_what_is_no_time_is_refused_by_row(cell):
    with pytest.raises(InputError, match=f"'{cell}' at row 2.*ISO 8601"):
        times("2024-01-31", cell)


def test_a_date_and_hour_in_digits_is_not_taken_for_unix_time():
    with pytest.raises(InputError, match="ISO 8601"):
        times("2024013114")


def test_an_unknown_zone_is_refused():
    with pytest.raises(InputError, match="not a time zone"):
        times("2024-01-31", zone="Mars/Olympus")
