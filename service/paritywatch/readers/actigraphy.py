"""The Depresjon and Psykose archives, as one row per person and day."""

import zipfile
from pathlib import PurePosixPath

import polars as pl

from paritywatch.table import Table


def read_actigraphy(archive: zipfile.ZipFile) -> Table:
    members = {PurePosixPath(name).name: name for name in archive.namelist()}

    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(archive.read(members[name]), infer_schema=False)

    if "scores.csv" in members:
        people = read("scores.csv")
    else:
        people = read("days.csv").rename({"id": "number"})
        people = people.join(read("patients_info.csv").drop("days"), on="number", how="left")
    activity = pl.col("activity").cast(pl.Float64)
    days = [
        read(f"{person['number']}.csv")
        .group_by(day=pl.col("date").str.to_date())
        .agg(
            activity_mean=activity.mean(),
            activity_sd=activity.std(),
            zero_share=(activity == 0).mean(),
        )
        .sort("day")
        .head(int(person["days"]))
        .select(
            pl.lit(person["number"]).alias("subject"),
            "day",
            pl.lit(person["gender"], pl.String)
            .replace({"1": "female", "2": "male"})
            .alias("gender"),
            pl.lit(person["age"], pl.String).alias("age"),
            pl.lit(int(not person["number"].startswith("control"))).alias("label"),
            pl.exclude("day"),
        )
        for person in people.iter_rows(named=True)
    ]
    return Table(pl.concat(days))
