"""This module reads the Depresjon and Psykose archives, as one row per person and day."""

import re
from dataclasses import replace

import polars as pl

from paritywatch.errors import InputError
from paritywatch.inputs.numbers import filled_text, read_numbers
from paritywatch.inputs.times import read_times
from paritywatch.readers.archives import Archive
from paritywatch.table import Table

_PERSON = r"^(condition|patient|control)_\w+$"
_GENDERS = {"1": "female", "2": "male", "female": "female", "male": "male"}
_ARCHIVE_HINT = "Send it whole, as published."


def holds_actigraphy(archive: Archive) -> bool:
    """Tell whether any file is named like a participant's recording."""
    return any(re.match(_PERSON, path.stem.lower()) for path in archive.files)


def read_actigraphy(archive: Archive) -> Table:
    """Summarize each person's activity by day, beside their gender, age and label."""
    people = _people(archive)
    days = []
    for subject, count in people.select("subject", "days").rows():
        with archive.table(f"{subject}.csv", _ARCHIVE_HINT) as minutes:
            days.append(_days(minutes, count).with_columns(subject=pl.lit(subject)))
    return Table(
        pl.concat(days)
        .join(people, on="subject", maintain_order="left")
        .with_columns(label=(~pl.col("subject").str.starts_with("control")).cast(pl.Int64))
        .select("subject", "day", "gender", "age", "label", "^activity_.*$", "zero_share")
    )


def _people(archive: Archive) -> pl.DataFrame:
    depresjon, psykose = map(archive.find, ["scores.csv", "days.csv"])
    if depresjon and psykose:
        raise InputError(
            "The archive holds both Depresjon's scores.csv and Psykose's days.csv. Send each set "
            "on its own: they share their controls."
        )
    if not depresjon and not psykose:
        raise InputError(f"The archive has no 'scores.csv' or 'days.csv'. {_ARCHIVE_HINT}")
    if depresjon:
        with archive.table("scores.csv", _ARCHIVE_HINT) as table:
            return _demographics(table).with_columns(_day_counts(table))
    with archive.table("days.csv", _ARCHIVE_HINT) as table:
        people = pl.DataFrame([_subjects(table, "id"), _day_counts(table)])
    with archive.table("patients_info.csv", _ARCHIVE_HINT) as table:
        return people.join(_demographics(table), on="subject", how="left", maintain_order="left")


def _subjects(table: Table, name: str) -> pl.Series:
    subjects = table.column(name).str.to_lowercase().fill_null("")
    problem = "which is not like condition_1, patient_1 or control_1. Give the person's file name."
    table.refuse_cells(name, ~subjects.str.contains(_PERSON), problem)
    problem = "as an earlier row does. Give each person one row."
    table.refuse_cells(name, ~subjects.is_first_distinct(), problem)
    return subjects.alias("subject")


def _demographics(table: Table) -> pl.DataFrame:
    written = filled_text(table.column("gender")).str.to_lowercase().str.replace(r"[.,]0+$", "")
    gender = written.replace_strict(_GENDERS, default=None)
    problem = "which is not a gender code. Write 1 or female, 2 or male, or nothing."
    table.refuse_cells("gender", gender.is_null() & written.is_not_null(), problem)
    age = filled_text(table.column("age"))
    return pl.DataFrame({"subject": _subjects(table, "number"), "gender": gender, "age": age})


def _day_counts(table: Table) -> pl.Series:
    days = pl.Series("days", read_numbers(table, "days"))
    whole = (days == days.floor()) & days.is_between(1, 2**31)
    table.refuse_cells("days", ~whole, "which is not a number of days. Write one like 13.")
    return days.cast(pl.Int64)


def _days(minutes: Table, count: int) -> pl.DataFrame:
    """Summarize the first `count` dates, even a partial one. Later, the device is often off."""
    activity = pl.Series(read_numbers(minutes, "activity"))
    minutes.refuse_cells("activity", activity.is_nan(), "but needs a count. Remove that row.")
    counts = pl.col("activity")
    days = (
        pl.DataFrame({"day": _dates(minutes), "activity": activity})
        .group_by("day")
        .agg(activity_mean=counts.mean(), activity_sd=counts.std(), zero_share=(counts == 0).mean())
        .sort("day")
    )
    if days.height < count:
        raise InputError(
            f"There are {days.height:,} dates, where this person's `days` is {count:,}. Send the "
            "whole file, or correct that number."
        )
    return days.head(count)


def _dates(minutes: Table) -> pl.Series:
    """Read each row's date, parsing each spelling only at the first row that has it."""
    written = minutes.column("date")
    minutes.refuse_cells("date", filled_text(written).is_null(), "but needs a date. Fill it in.")
    first = written.arg_unique()
    lines = None if minutes.lines is None else minutes.lines[first]
    dates = read_times(replace(minutes, frame=minutes.frame[first], lines=lines), "date")
    return written.replace_strict(written[first], dates.dt.date())
