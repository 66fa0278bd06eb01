"""Files to tables. A file's kind is told by its bytes, never by its name."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.readers.actigraphy import read_actigraphy
from paritywatch.readers.archives import open_archive
from paritywatch.readers.samples import holds_arrays, read_samples
from paritywatch.sequences import Sequences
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


def holds_sequences(path: Path, limits: Limits = DEFAULT_LIMITS) -> bool:
    """Whether the file is for `read_sequences`. Only an archive's list of entries is read."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return False
    with open_archive(path, limits) as archive:
        return holds_arrays(archive)


def read_sequences(
    path: Path,
    folder: Path,
    *,
    encoding: str = "utf-8",
    limits: Limits = DEFAULT_LIMITS,
    on_progress: Callable[[float], object] = lambda share: None,
) -> tuple[Table, Sequences]:
    """An archive's labels, and its arrays as one new file in `folder`.

    The labels gain a column `<stream>_steps` for each stream. `on_progress` gets the share that is
    done, at most 100 times, and can raise to stop the work.
    """
    with open_archive(path, limits) as archive:
        return read_samples(archive, folder / "sequences.bin", encoding, limits, on_progress)


def write_csv(table: Table) -> Iterator[bytes]:
    yield table.frame.write_csv().encode()
