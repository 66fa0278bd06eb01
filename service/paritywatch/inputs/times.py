"""This module reads columns of dates and times as instants in UTC."""

import polars as pl

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text
from paritywatch.table import Table

_INSTANT = pl.Datetime("us", "UTC")
_ISO = "Write it as ISO 8601, like 2024-01-31 or 2024-01-31T14:30:00Z."
_PARTS = r"""(?x)^
    (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+ )?
    (?P<date> \d{8} | \d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}
        | \d{1,2}[-/.\s]*[a-z]{3,9}[-/.,\s]*\d{4} | [a-z]{3,9}[-.\s]+\d{1,2}[-,\s]+\d{4} )
    (?: (?:t|:|,?\s+(?:at\s)?)
        (?P<hour>\d{1,2}) : (?P<minute>[0-5]\d) (?: : (?P<second>[0-5]\d(?:[.,]\d+)?) )?
        \s* (?: (?P<half>[ap])\.?m\.? )?
        \s* (?P<utc>z|utc|gmt)?
        (?: (?P<sign>[-+]) (?P<offset_hours>[01]\d) (?: :? (?P<offset_minutes>[0-5]\d) )? )?
    )?$"""
_ZONE_NAME = r"""(?x)
    ( :\d\d (?:[.,]\d+)? \s* (?: z | (?:gmt)? [-+]\d\d (?: :?\d\d )? ) )
    (?: \s* \[[^\]]+\] | \s+ \([^)]+\)
        | \s+ (?:[a-z]{3,5}|[-+]\d{2,4}) (?: \s m=[-+][\d.]+ )? )$"""
"""Java, JavaScript and Go write the zone's name after the offset, which says all that is needed."""
_RFC_3339 = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+][01]\d:[0-5]\d)$"
"""Programs write nearly all their times like this, which polars can parse in one pass."""
_UNIX = r"^[12]\d{9}(\d{3}){0,3}(\.\d+)?$"
_DATE_AND_HOUR = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d(\d{6})?$"


def read_times(table: Table, name: str, zone: str = "UTC") -> pl.Series:
    """Read times in UTC, with null for an empty cell. A time without an offset is in `zone`."""
    column = table.column(name)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").cast(_INSTANT)
    if column.dtype in (pl.Date, pl.Datetime):
        return _localize(table, name, column.cast(pl.Datetime("us")), zone)
    if column.dtype == pl.String and column.str.contains(_RFC_3339).all():
        times = column.str.to_datetime(
            "%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False, cache=False
        )
        if not times.has_nulls():
            return times.cast(_INSTANT)

    text = filled_text(_without_exponent(column)).str.to_lowercase()
    if text.str.contains(_UNIX).all() and not text.str.contains(_DATE_AND_HOUR).all():
        return _unix_times(text)
    parts = _punctuate(text).str.extract_groups(_PARTS).struct.unnest()
    midnight = _dates(table, name, parts["date"]).cast(pl.Datetime("us"))
    clock, offset = parts.select(clock=_time_of_day(), offset=_offset())
    local = midnight + clock
    table.refuse_cells(name, local.is_null() & text.is_not_null(), f"which is not a time. {_ISO}")
    zoned = _localize(table, name, local.set(offset.is_not_null(), None), zone)
    return zoned.fill_null((local - offset).dt.replace_time_zone("UTC")).alias(column.name)


def _without_exponent(column: pl.Series) -> pl.Series:
    """Write out floats as large as Unix nanoseconds, which pandas makes of them beside a gap."""
    text = column.cast(pl.String)
    if column.dtype != pl.Float64:
        return text
    whole = column.cast(pl.Int64, strict=False).cast(pl.String)
    return whole.zip_with(text.str.contains("e+", literal=True) & whole.is_not_null(), text)


def _unix_times(text: pl.Series) -> pl.Series:
    """Read Unix times in seconds to nanoseconds. In each, the first ten digits are the seconds."""
    digits = text.str.replace(".", "", literal=True).str.pad_end(17, "0").str.head(17)
    return ((digits.cast(pl.Int64) + 5) // 10).cast(_INSTANT)


def _punctuate(text: pl.Series) -> pl.Series:
    """Put colons into ISO's basic form, and take out the 'st' of '31st' and a zone's name."""
    text = text.str.replace(r"^(\d{8})t?(\d\d)(\d\d)(\d\d)", "${1}t${2}:${3}:${4}")
    return text.str.replace(_ZONE_NAME, "${1}").str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")


def _dates(table: Table, name: str, text: pl.Series) -> pl.Series:
    dashed = text.str.replace_all(r"[-/.,\s]+", "-").str.replace("sept-", "sep-", literal=True)

    def parse(shape: str, form: str) -> pl.Series:
        # The shape insists on four digits, since %Y would take 24 for a year of the first century.
        return dashed.str.extract(f"^{shape}$", 0).str.to_date(form, strict=False)

    day_first = parse(r"\d\d?-\d\d?-\d{4}", "%d-%m-%Y")
    month_first = parse(r"\d\d?-\d\d?-\d{4}", "%m-%d-%Y")
    proves_day_first = (day_first.is_not_null() & month_first.is_null()).any()
    proves_month_first = (month_first.is_not_null() & day_first.is_null()).any()
    if proves_day_first == proves_month_first:
        problem = f"and the column does not show whether the day or the month comes first. {_ISO}"
        table.refuse_cells(name, day_first != month_first, problem)
    readings = [day_first, month_first] if proves_day_first else [month_first, day_first]
    readings += [
        parse(r"\d{4}-\d\d?-\d\d?", "%Y-%m-%d"),
        parse(r"(?:19|20)\d{6}", "%Y%m%d"),
        parse(r"\d\d?-[a-z]+-\d{4}", "%d-%B-%Y"),
        parse(r"\d\d?[a-z]+\d{4}", "%d%B%Y"),
        parse(r"[a-z]+-\d\d?-\d{4}", "%B-%d-%Y"),
    ]
    return pl.select(pl.coalesce(readings)).to_series()


def _count(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)


def _time_of_day() -> pl.Expr:
    """Return the time since midnight, or null where the hour is not valid."""
    hour, half = _count("hour"), pl.col("half")
    hours = (
        pl.when(half.is_null() & (hour < 24))
        .then(hour)
        .when(hour.is_between(1, 12))
        .then(hour % 12 + 12 * (half == "p"))
    )
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    microseconds = (seconds * 1e6 + 1e-4).cast(pl.Int64)
    return pl.duration(hours=hours, minutes=_count("minute"), microseconds=microseconds)


def _offset() -> pl.Expr:
    """Return the offset from UTC, or null where the text gives none."""
    minutes = 60 * _count("offset_hours") + _count("offset_minutes")
    signed = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)
    return pl.when(pl.coalesce("utc", "sign").is_not_null()).then(pl.duration(minutes=signed))


def _localize(table: Table, name: str, local: pl.Series, zone: str) -> pl.Series:
    try:
        times = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    except pl.exceptions.ComputeError:
        raise InputError(f"{zone!r} is not a time zone. Give one like 'Europe/Oslo'.") from None
    table.refuse_cells(
        name,
        times.is_null() & local.is_not_null(),
        f"which the clocks of {zone} skip or show twice when they change. Add its offset from "
        "UTC, as in 2024-10-27T02:30:00+02:00.",
    )
    return times.dt.convert_time_zone("UTC")
