"""Files to tables and sequences. A file's kind is told by its bytes, never by its name."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.limits import DEFAULT_LIMITS, SEND_LESS, Limits
from paritywatch.readers.actigraphy import holds_actigraphy, read_actigraphy
from paritywatch.readers.archives import open_archive
from paritywatch.readers.delimited import read_delimited
from paritywatch.readers.export import write_csv
from paritywatch.readers.parquet import read_parquet
from paritywatch.readers.records import is_json, read_records
from paritywatch.readers.samples import LAYOUT, holds_arrays, read_samples
from paritywatch.readers.signatures import file_kind
from paritywatch.readers.text import text_blocks
from paritywatch.readers.workbook import is_workbook, read_workbook
from paritywatch.sequences import Sequences
from paritywatch.table import Table

__all__ = ["holds_sequences", "read_sequences", "read_table", "write_csv"]


def read_table(
    path: Path,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Table:
    """CSV, TSV, xlsx, Parquet, JSON records, JSON Lines, or the Depresjon or Psykose archive.

    `encoding` applies to text, and `sheet` to a workbook.
    """
    kind = file_kind(path)
    if kind == "parquet":
        return read_parquet(path, limits)
    if kind == "zip":
        return _read_zip(path, encoding, sheet, limits)
    limits.enforce("table_bytes", path.stat().st_size, "The table has {} bytes", SEND_LESS)
    with path.open("rb") as file:
        blocks = text_blocks(file, encoding)
        start = next(blocks)
        read = read_records if is_json(start) else read_delimited
        return read(chain([start], blocks), limits)


def holds_sequences(path: Path, limits: Limits = DEFAULT_LIMITS) -> bool:
    """Whether the file is for `read_sequences`. Only an archive's list of entries is read."""
    if file_kind(path) != "zip":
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
    with open_archive(path, limits, encoding) as archive:
        return read_samples(archive, folder / "sequences.bin", on_progress)


def _read_zip(path: Path, encoding: str, sheet: str | None, limits: Limits) -> Table:
    with open_archive(path, limits, encoding) as archive:
        if is_workbook(archive):
            return read_workbook(path, archive, sheet, limits)
        if holds_arrays(archive):
            raise InputError(
                f"The archive holds arrays, not a table. As {LAYOUT}, they can be used in a study."
            )
        if holds_actigraphy(archive):
            return read_actigraphy(archive)
    raise InputError(
        "The archive is not an xlsx workbook, Depresjon or Psykose. Send the table itself, "
        "unpacked, as CSV or xlsx."
    )
