"""This package reads files as tables and sequences. It detects formats by content, not by name."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from paritywatch.errors import InputError
from paritywatch.limits import DEFAULT_LIMITS, SEND_LESS, Limits
from paritywatch.readers.actigraphy import holds_actigraphy, read_actigraphy
from paritywatch.readers.archives import open_archive
from paritywatch.readers.arrow import read_arrow
from paritywatch.readers.delimited import read_delimited
from paritywatch.readers.export import write_csv
from paritywatch.readers.packed import gunzipped, unzipped
from paritywatch.readers.parquet import read_parquet
from paritywatch.readers.records import is_json, read_records
from paritywatch.readers.samples import LAYOUT, holds_arrays, read_samples
from paritywatch.readers.signatures import file_kind
from paritywatch.readers.text import text_blocks
from paritywatch.readers.workbook import is_workbook, read_workbook
from paritywatch.sequences import Sequences
from paritywatch.table import Table

__all__ = ["holds_sequences", "read_sequences", "read_table", "write_csv"]

_PACKED_TWICE = "The table is packed twice. Unpack it, and send it packed once at most."


def read_table(
    path: Path,
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Table:
    """Read CSV, TSV, xlsx, Parquet, Arrow, JSON, JSON Lines, or a Depresjon or Psykose archive.

    Args:
        path: The file, whose format is detected from its content, or a folder of Parquet files. A
            table can be packed with gzip or zip.
        encoding: The encoding of text files, also inside an archive.
        sheet: The sheet to read from a workbook. It is needed only if several hold a table.
        limits: The sizes past which the file is refused.

    Returns:
        The table. Cells of a text file stay text until a spec gives their column a role.

    Raises:
        InputError: The file is malformed, ambiguous or too large.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("scores.csv").write_text("id;risk\\n007;0,5\\n")
        >>> read_table(Path("scores.csv")).frame.to_dicts()
        [{'id': '007', 'risk': '0,5'}]
    """
    return _read(path, encoding, sheet, limits, may_unpack=True)


def holds_sequences(path: Path, limits: Limits = DEFAULT_LIMITS) -> bool:
    """Tell whether a file is an archive of arrays, for `read_sequences`, without unpacking it.

    Args:
        path: The file.
        limits: The sizes past which an archive is refused.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("scores.csv").write_text("id,risk")
        >>> holds_sequences(Path("scores.csv"))
        False
    """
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
    """Read an archive of `labels.csv` and `<index>/<index>_<stream>.npy`, as D-Vlog is laid out.

    Args:
        path: The zip archive.
        folder: An existing folder, in which the arrays are written to `sequences.bin`.
        encoding: The encoding of `labels.csv`.
        limits: The sizes past which the archive is refused.
        on_progress: A function that is called at most 100 times with the share that is done. It
            can raise to stop the work.

    Returns:
        The labels, with a column `<stream>_steps` added for each stream, and the sequences.

    Raises:
        InputError: The archive is malformed or too large. Unusable samples are listed together.

    Example:
        >>> from pathlib import Path
        >>> from zipfile import ZipFile
        >>> import numpy as np
        >>> np.save("audio.npy", np.zeros((5, 3)))
        >>> with ZipFile("vlogs.zip", "w") as archive:
        ...     archive.writestr("labels.csv", "index,label\\n7,depression\\n")
        ...     archive.write("audio.npy", "7/7_audio.npy")
        >>> labels, sequences = read_sequences(Path("vlogs.zip"), Path())
        >>> labels.frame.to_dicts()
        [{'index': '7', 'label': 'depression', 'audio_steps': 5}]
    """
    with open_archive(path, limits, encoding) as archive:
        return read_samples(archive, folder / "sequences.bin", on_progress)


def _read(
    path: Path, encoding: str, sheet: str | None, limits: Limits, *, may_unpack: bool
) -> Table:
    kind = file_kind(path)
    if kind == "parquet":
        return read_parquet(path, limits)
    if kind == "arrow":
        return read_arrow(path, limits)
    if kind == "zip":
        return _read_zip(path, encoding, sheet, limits, may_unpack=may_unpack)
    if kind == "gzip":
        if not may_unpack:
            raise InputError(_PACKED_TWICE)
        with gunzipped(path, limits) as inner:
            return _read(inner, encoding, sheet, limits, may_unpack=False)
    limits.enforce("table_bytes", path.stat().st_size, "The table has {} bytes", SEND_LESS)
    with path.open("rb") as file:
        blocks = text_blocks(file, encoding)
        start = next(blocks)
        read = read_records if is_json(start) else read_delimited
        return read(chain([start], blocks), limits)


def _read_zip(
    path: Path, encoding: str, sheet: str | None, limits: Limits, *, may_unpack: bool
) -> Table:
    with open_archive(path, limits, encoding) as archive:
        if is_workbook(archive):
            return read_workbook(path, archive, sheet, limits)
        if not may_unpack:
            raise InputError(_PACKED_TWICE)
        if holds_arrays(archive):
            raise InputError(
                f"The archive holds arrays, not a table. As {LAYOUT}, they can be used in a study."
            )
        if len(archive.files) > 1 and holds_actigraphy(archive):
            return read_actigraphy(archive)
        with unzipped(archive) as inner:
            return _read(inner, encoding, sheet, limits, may_unpack=False)
