"""The Depresjon and Psykose archives, as one row per person and day."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from paritywatch.columns.numbers import filled_text, read_numbers
from paritywatch.columns.times import read_times
from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers.archives import Archive, quote
from paritywatch.readers.delimited import read_delimited
from paritywatch.readers.text import text_blocks
from paritywatch.table import Table

_PERSON = r"^(condition|patient|control)_\w+$"
_GENDERS = {"1": "female", "2": "male", "female": "female", "male": "male"}


@dataclass(frozen=True)
class _Source:
    archive: Archive
    encoding: str
    limits: Limits

    @contextmanager
    def table(self, name: str) -> Iterator[Table]:
        """A fault that is found within the block is reported under the file's name."""
        path = self.archive.find(name)
        if path is None:
            raise InputError(f"The archive has no {quote(name)}. Send it whole, as published.")
        with self.archive.open(path) as file:
            yield read_delimited(text_blocks(file, self.encoding, self.limits), self.limits)


def holds_actigraphy(archive: Archive) -> bool:
    return any(map(archive.find, ["scores.csv", "days.csv"]))


def read_actigraphy(archive: Archive, encoding: str, limits: Limits) -> Table:
    source = _Source(archive, encoding, limits)
    people = _people(source)
    days = []
    for subject, count in people.select("subject", "days").rows():
        with source.table(f"{subject}.csv") as minutes:
            days.append(_days(minutes, count).with_columns(subject=pl.lit(subject)))
    return Table(
        pl.concat(days)
        .join(people, on="subject", maintain_order="left")
        .with_columns(label=(~pl.col("subject").str.starts_with("control")).cast(pl.Int64))
        .select("subject", "day", "gender", "age", "label", "^activity_.*$", "zero_share")
    )


def _people(source: _Source) -> pl.DataFrame:
    depresjon, psykose = map(source.archive.find, ["scores.csv", "days.csv"])
    if depresjon and psykose:
        raise InputError(
            "The archive holds both Depresjon's scores.csv and Psykose's days.csv. Send each set "
            "on its own: they share their controls."
        )
    if depresjon:
        with source.table("scores.csv") as table:
            return _traits(table).with_columns(_day_counts(table))
    with source.table("days.csv") as table:
        people = pl.DataFrame([_subjects(table, "id"), _day_counts(table)])
    with source.table("patients_info.csv") as table:
        return people.join(_traits(table), on="subject", how="left", maintain_order="left")


def _subjects(table: Table, name: str) -> pl.Series:
    subjects = table.column(name).str.to_lowercase().fill_null("")
    problem = "which is not like condition_1, patient_1 or control_1. Give the person's file name."
    table.refuse_cells(name, ~subjects.str.contains(_PERSON), problem)
    problem = "as an earlier row does. Give each person one row."
    table.refuse_cells(name, ~subjects.is_first_distinct(), problem)
    return subjects.alias("subject")


def _traits(table: Table) -> pl.DataFrame:
    written = filled_text(table.column("gender")).str.to_lowercase()
    gender = written.replace_strict(_GENDERS, default=None)
    problem = "which is no gender of these sets. Write 1 or female, 2 or male, or nothing."
    table.refuse_cells("gender", gender.is_null() & written.is_not_null(), problem)
    age = filled_text(table.column("age"))
    return pl.DataFrame({"subject": _subjects(table, "number"), "gender": gender, "age": age})


def _day_counts(table: Table) -> pl.Series:
    days = pl.Series("days", read_numbers(table, "days"))
    whole = (days == days.floor()) & days.is_between(1, 2**31)
    table.refuse_cells("days", ~whole, "which is no number of days. Write one like 13.")
    return days.cast(pl.Int64)


def _days(minutes: Table, count: int) -> pl.DataFrame:
    """The first `count` dates, the partial first one included. Later, the device is often off."""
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
    """Each spelling is parsed once, at the first row that has it."""
    written = minutes.column("date")
    minutes.refuse_cells("date", filled_text(written).is_null(), "but needs a date. Fill it in.")
    first = written.arg_unique()
    lines = None if minutes.lines is None else minutes.lines[first]
    dates = read_times(replace(minutes, frame=minutes.frame[first], lines=lines), "date")
    return written.replace_strict(written[first], dates.dt.date())
