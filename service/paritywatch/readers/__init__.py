"""Files to tables. A file's kind is told by its bytes, never by its name."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.readers.actigraphy import read_actigraphy
from paritywatch.table import Table


def read_table(
    path: Path,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Table:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return Table(pl.read_parquet(path))
    if start == b"PK\x03\x04":
        with zipfile.ZipFile(path) as archive:
            return read_actigraphy(archive)
    return Table(pl.read_csv(path, infer_schema=False))


def write_csv(table: Table) -> Iterator[bytes]:
    yield table.frame.write_csv().encode()
